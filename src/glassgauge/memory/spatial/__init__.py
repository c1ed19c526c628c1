"""Spatial superposition, in the feed-forward toy models."""
