"""The search for the states at which a network rests, or nearly does, under one held input."""
