"""Imputation from linear models of the other features."""
