"""Evaluation of rows that arrive in batches."""
