"""From rows to sums, and from sums to metrics and intervals, as arrays with an entry for each slice."""
