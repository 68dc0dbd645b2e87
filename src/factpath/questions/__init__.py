"""Question answering: subject linking, relation detection, parsing, and answer retrieval."""
