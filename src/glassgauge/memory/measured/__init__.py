"""Memory measured from recorded states, for any source."""
