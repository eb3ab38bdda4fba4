"""The spaces in which agents live."""
