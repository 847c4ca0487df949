"""Tables, row selection, partitioning and order-preserving keys: what every primitive uses."""
