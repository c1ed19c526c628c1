"""The function behind each command. This folder owns files and reports."""
