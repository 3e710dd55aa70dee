"""Fitting constants to measured rows: a `new` fit, or a recorded one to `repeat`."""
