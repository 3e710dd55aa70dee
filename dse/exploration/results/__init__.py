"""A study's front, and what is read from it."""
