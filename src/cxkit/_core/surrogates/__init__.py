"""Random copies of a recording that keep some of its properties, for null hypotheses."""
