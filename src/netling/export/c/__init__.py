"""A program as one C99 header.

`functions` makes the loops and calls, `definitions` collects the arrays and helpers that those use, and
`header` puts it all together, with the user's `names`.
"""
