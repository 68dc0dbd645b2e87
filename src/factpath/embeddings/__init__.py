"""Embedding models, one per module, and their training."""
