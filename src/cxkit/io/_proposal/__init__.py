"""Step 2 of reading: proposes whatever the user left open in the layout, or refuses to."""
