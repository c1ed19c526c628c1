"""A module for each way of naming and arranging weights. Each turns tensors into a model."""
