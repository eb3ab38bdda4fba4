"""Fits and tests of models that can only be simulated."""
