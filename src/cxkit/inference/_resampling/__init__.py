"""The bootstrap, the jackknife, and tests by simulation from a model."""
