"""Evaluations and comparisons as text, plots and pages."""
