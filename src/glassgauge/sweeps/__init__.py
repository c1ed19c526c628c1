"""A grid of calls to a given function on an executor, and the store of their results."""
