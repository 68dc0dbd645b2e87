"""SPARQL over the graph as if it were complete: exact rows, predicted rows and their proofs."""
