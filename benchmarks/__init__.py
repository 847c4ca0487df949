"""Benchmarks: one registry of cases, timed by asv and by pytest-benchmark."""
