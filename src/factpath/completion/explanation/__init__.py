"""Paths, rules and passages that support a fact, and the evidence against it."""
