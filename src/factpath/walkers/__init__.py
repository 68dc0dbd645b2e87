"""Reinforcement learning agents that walk from a head to its tail, in one batched environment."""
