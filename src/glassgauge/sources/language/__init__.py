"""A causal language model of the `transformers` library as a source."""
