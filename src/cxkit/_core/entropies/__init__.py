"""Estimators of sums of entropies, on which `info` and `complexity` build their measures."""
