"""A program in 32-bit integers, made by one more pass over the recorded one.

scales      the powers of ten at which values go in and come out
flattening  the program with its activations spelled out, and the values that each node takes on made-up rows
lowering    the pass itself, which gives each node a number in `fixed` point
fusing      the parts that are a curved function of one value, each of which becomes one table of `curves`
making      the pass at rising precision, until the answers are close enough
arithmetic  the nodes that come out. Each knows its least and greatest value, which proves that none overflows
"""
