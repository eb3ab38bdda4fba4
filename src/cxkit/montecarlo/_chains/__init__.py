"""Markov chains with known transitions, in discrete and continuous time."""
