"""A spec's keys as a JSON Schema for editors, and as the manual's reference page."""
