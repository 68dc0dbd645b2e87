"""Typed attributes of entities and facts: numbers, dates, categories and coordinates."""
