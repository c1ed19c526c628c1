"""Networks that are run by the user's own code."""
