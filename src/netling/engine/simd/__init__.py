"""The extension of Numba: vectors, pointers, records and compiling. It knows nothing of nets."""
