"""Symbolic dynamics: partitions, forbidden words, topological entropy and anomalies."""
