"""The reranker: a linear score plus gradient-boosted trees."""
