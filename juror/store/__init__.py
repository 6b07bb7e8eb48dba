"""The database. No other package opens it."""
