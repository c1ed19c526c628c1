"""Sequences of numbers or tokens, and their folds."""
