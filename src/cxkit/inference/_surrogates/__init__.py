"""Surrogate series, as null hypotheses."""
