"""One module for each rule. Its `run` writes one output, which the caller then names."""
