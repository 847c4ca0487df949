"""Compiled functions only: arrays in, arrays out, no Python objects."""
