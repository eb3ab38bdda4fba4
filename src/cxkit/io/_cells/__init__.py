"""What cells mean: numbers, labels, dates and gaps, as people write them."""
