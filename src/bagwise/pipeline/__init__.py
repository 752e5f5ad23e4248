"""Settings, result keys and the steps that the workflow's rules call."""
