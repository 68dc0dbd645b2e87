"""Graphs from tables of facts and nodes."""
