"""Logical forms: their execution over a graph, and their translation to SPARQL and to words."""
