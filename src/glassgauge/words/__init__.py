"""What people read in place of a measure's name. Figures, reports and the terminal share it.

A module holds an instrument's measures, grouped as the tables of its report are.
"""
