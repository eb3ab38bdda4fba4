"""Delay vectors, the search for their neighbours, and forecasts from those."""
