"""Stationary distributions and escape times of Markov chains."""
