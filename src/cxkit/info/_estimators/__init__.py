"""The estimators of entropy, and the choice among them."""
