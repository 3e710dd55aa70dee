"""`dse map`: each layer's best mapping on one chip."""
