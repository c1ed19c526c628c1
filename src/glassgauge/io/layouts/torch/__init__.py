"""Recurrent networks as PyTorch's state dicts."""
