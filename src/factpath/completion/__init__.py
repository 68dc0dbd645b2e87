"""The default model: retrieve candidates, extract features, rerank, calibrate and explain."""
