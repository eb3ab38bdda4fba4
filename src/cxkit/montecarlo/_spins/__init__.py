"""Ising and Potts models."""
