"""Neural models that score entity pairs by their paths: PKICLA, its ablations and its baselines."""
