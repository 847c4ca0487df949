"""Imputation from the k nearest neighbours."""
