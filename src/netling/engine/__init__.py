"""How `netling.equations` runs fast. The engine supplies memory, products and threads, and no calculus.

It trusts its callers: shapes, sizes and values are checked before they get here.
"""
