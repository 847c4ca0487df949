"""The five primitives that the features share, and the array tools under them."""
