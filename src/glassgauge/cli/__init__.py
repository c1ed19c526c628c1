"""The command line: a thin module a command, over the function of the same name."""
