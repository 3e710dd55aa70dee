"""Reading a row's cells as a chip, a model, a cluster or a plan, for every kind of table."""
