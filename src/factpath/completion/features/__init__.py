"""Candidate generation and features for the reranker."""
