"""Public and generated data sets, one module each."""
