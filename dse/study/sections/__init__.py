"""The sections of a spec that no model owns, and what loading does to them."""
