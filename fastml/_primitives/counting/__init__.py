"""Counting: values become codes, and codes become tables."""
