"""A chart parser from a question to scored logical forms."""
