"""Shuffling: NumPy's own permutations, strata and folds."""
