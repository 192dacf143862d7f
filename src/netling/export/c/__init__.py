"""A program as one C99 header.

`buffers` decides which nodes get an array on the stack, `functions` makes the loops and calls, `definitions` collects
the arrays and helpers that those use, and `header` puts it all together, with the user's `names`.
"""
