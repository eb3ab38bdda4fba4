"""Causal states from data: CSSR, the search by code length, and transducers."""
