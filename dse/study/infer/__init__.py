"""`dse infer`: a network's forward pass, or a language model served."""
