"""Step 3 of reading: from a table and its layout to a recording."""
