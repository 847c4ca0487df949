# For type checkers and editors. `python -m tests.test_names` writes this file.
# mypy: ignore-errors
from sklearn.impute import IterativeImputer as IterativeImputer
from sklearn.impute import MissingIndicator as MissingIndicator
