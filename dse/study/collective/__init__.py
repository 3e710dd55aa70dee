"""`dse collective`: one collective, at one size or many."""
