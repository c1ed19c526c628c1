"""A user's data files: arrays, tables, texts and vocabularies."""
