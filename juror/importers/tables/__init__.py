"""Results in a CSV or TSV file."""
