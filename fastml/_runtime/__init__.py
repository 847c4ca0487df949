"""The one jit decorator with its cache, the one thread pool, and lazy imports."""
