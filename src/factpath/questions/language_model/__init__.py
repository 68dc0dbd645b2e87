"""Queries that a language model proposes for questions that the parser declines, and their validation."""
