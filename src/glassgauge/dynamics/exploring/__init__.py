"""Where the search starts from, and which inputs it holds."""
