"""A program as one C99 header, in floating point or in integers.

`functions` makes the loops and calls, around `expressions` and in the arrays that `buffers` plans. `definitions`
collects the tables and the `helpers` that those use, and `costs` tells what it all takes on a chip. `header` puts
it together, with the user's `names`.
"""
