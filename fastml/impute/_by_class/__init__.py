"""Imputation within each row's class."""
