"""`dse train`: the best plan, and the whole run."""
