"""Complexity measures of a sequence or of its machine."""
