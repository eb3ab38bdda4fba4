"""The measures: each is a sum of entropies that any estimator can answer."""
