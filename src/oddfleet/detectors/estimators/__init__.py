"""A scikit-learn estimator for each published method."""
