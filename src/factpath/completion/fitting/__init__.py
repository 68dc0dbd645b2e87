"""Fitting the rerankers and calibrations on held-out facts."""
