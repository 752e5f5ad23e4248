"""Splits, metrics and the two papers' protocols."""
