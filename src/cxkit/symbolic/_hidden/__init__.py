"""Hidden Markov models, and the operator models of spectral learning."""
