"""Whole jobs that tie the other packages to the store."""
