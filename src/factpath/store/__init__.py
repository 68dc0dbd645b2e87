"""Persistence: the run directory, and the model, table and verdict stores inside it."""
