"""Document scores."""
