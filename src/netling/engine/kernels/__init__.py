"""The compiled loops. They are plain Python on what `simd` offers, and know nothing of the internals of Numba."""
