"""Trends, cycles and stationarity."""
