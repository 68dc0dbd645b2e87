"""The shared training loop, with checkpoints, device selection, sentence encoders and LSA."""
