"""Readers of local files and URLs."""
