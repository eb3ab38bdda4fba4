"""Correlation sums, fractal dimensions and the K2 entropy."""
