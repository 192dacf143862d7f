"""From a table of numbers, text and dates to a model."""
