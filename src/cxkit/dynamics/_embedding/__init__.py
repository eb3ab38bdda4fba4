"""Delay embedding, and the methods that work on neighbours among delay vectors."""
