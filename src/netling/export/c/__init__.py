"""Steps spelled as one C99 header.

`storing` decides which steps get an array, `formulas` spells those in between, `functions` makes the loops and
calls, and `header` puts the names and the sizes in front. `words` and `tables` turn names and numbers into C.
"""
