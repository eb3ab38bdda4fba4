"""Significance tests and confidence intervals for the measures."""
