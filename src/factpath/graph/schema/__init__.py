"""The laws of a graph's relations: their inference, and what they entail and forbid."""
