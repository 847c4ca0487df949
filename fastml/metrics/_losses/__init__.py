"""Losses of predicted probabilities."""
