"""Encoders of categories and labels."""
