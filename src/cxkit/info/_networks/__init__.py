"""Directed networks of information transfer."""
