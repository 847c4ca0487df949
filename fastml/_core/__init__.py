"""The primitives: cut into chunks, allocate, run kernels on threads, merge."""
