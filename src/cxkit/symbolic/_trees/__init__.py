"""Context trees: variable-length Markov models and context-tree weighting."""
