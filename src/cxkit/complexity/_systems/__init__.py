"""Complexity measures of a finite system or a graph."""
