"""Ranking: how the scores of two classes interleave, and the sums that follow from it.

`ranking.rank` gives those sums without ordering the negatives. Only curves need `sorted_rows`.
"""
