"""Block entropies and the entropy rate."""
