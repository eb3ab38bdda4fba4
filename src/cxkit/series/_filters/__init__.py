"""State-space models and their filters."""
