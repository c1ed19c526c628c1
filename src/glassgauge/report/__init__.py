"""A page of findings, figures and numbers, as offline HTML."""
