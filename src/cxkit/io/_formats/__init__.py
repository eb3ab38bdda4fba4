"""Step 1 of reading: from a file, or data in memory, to a table."""
