"""Which designs to evaluate, and when to stop. `rounds.py` leads."""
