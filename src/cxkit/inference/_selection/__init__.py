"""Model selection: information criteria, cross-validation and averaging."""
