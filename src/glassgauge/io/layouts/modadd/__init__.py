"""Modular-addition networks, under each of their known names."""
