"""Each kind of result as the terminal shows it."""
