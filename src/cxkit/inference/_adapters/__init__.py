"""The distributions of SciPy and the estimators of scikit-learn, as models."""
