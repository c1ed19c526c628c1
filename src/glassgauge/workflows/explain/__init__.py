"""The commands that run instruments on a user's model."""
