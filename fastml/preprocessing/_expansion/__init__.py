"""New features from products, conjunctions and trees."""
