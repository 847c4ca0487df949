"""What the public estimators stand on: the one place where they meet scikit-learn's base classes."""
