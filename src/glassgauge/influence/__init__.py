"""What a network depends on, found by replacing one input and running it again."""
