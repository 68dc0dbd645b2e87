"""Readers of news, encyclopedias and records."""
