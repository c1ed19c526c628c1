"""Formulas for a linear recurrence: its spectrum, memory window and capacity."""
