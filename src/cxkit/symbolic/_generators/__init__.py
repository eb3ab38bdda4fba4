"""Generators: hidden Markov models that emit a symbol on each transition."""
