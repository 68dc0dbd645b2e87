"""The graph: its labels, adjacency and relation properties, and its splits, tasks and episodes."""
