"""Plain data that every other part shares: the shape and state of a net, cases, settings, the model file."""

__version__ = "0.1.0"
