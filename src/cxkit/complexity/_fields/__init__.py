"""Local causal states of fields on lattices and networks, and self-organisation."""
