"""Few-shot link prediction: relations that are defined by a few example pairs."""
