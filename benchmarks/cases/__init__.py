"""One module of cases for each area of fastml."""
