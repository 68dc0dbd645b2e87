"""Distant supervision and JointNRE."""
