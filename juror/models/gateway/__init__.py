"""Lets an agent in a sandbox call the run's model, without the key and within the budget."""
