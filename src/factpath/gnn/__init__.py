"""The query-conditioned graph neural network."""
