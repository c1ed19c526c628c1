"""The search, under one held input, for where a network rests, creeps or cycles."""
