"""The one reading of a value: what a column is, and how its cells become numbers.

`reader` decides each column's kind and unit, by `numbers`, `dates`, `categories` and `marks`, and reads later data
by that `schema`. Files come to it through `netling.tables.files`, and arrays and data frames through `frames`.
`slots` then gives each value as one number.
"""
