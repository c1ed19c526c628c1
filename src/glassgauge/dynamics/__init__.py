"""How a state moves: what can be found from its step alone."""
