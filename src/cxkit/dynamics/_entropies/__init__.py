"""Entropies of the patterns in a series."""
