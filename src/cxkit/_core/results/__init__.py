"""What estimators and tests return, and how it is printed and drawn."""
