"""What a study refuses before it starts, and what it warns of afterwards."""
