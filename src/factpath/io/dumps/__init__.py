"""Subsets of the RDF dumps of Freebase and Wikidata."""
