"""Moments: count, mean, variance and extremes in one pass, as sums that merge."""
