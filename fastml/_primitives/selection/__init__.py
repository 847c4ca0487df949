"""Selection: order statistics without a full sort."""
