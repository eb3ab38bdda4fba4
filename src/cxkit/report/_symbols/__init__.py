"""The analysis of symbols and events."""
