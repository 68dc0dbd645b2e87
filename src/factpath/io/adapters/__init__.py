"""One adapter for each graph format. An adapter returns a table of facts and, where the format has one, of nodes."""
