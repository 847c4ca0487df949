"""Ranking: how the scores of two classes interleave, and the sums that follow from it."""
