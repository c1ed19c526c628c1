"""Networks of two units, whose whole landscape and phases can be worked out."""
