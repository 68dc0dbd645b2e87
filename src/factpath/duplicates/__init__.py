"""Entity resolution within one graph: pairs of entities that probably denote the same thing."""
