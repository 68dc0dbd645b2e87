"""Ranks, tie handling and metrics. No other package computes a metric."""
