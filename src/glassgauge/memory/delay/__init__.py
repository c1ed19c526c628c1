"""The loss on the delay task: exact, sampled, or in the sparse limit."""
