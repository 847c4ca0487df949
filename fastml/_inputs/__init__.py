"""Turns the arrays, frames, labels and weights that users bring into plain arrays, once a call."""
