"""The bootstrap of any metric."""
