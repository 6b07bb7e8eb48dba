"""Scores that are directions in a frozen model's hidden states."""
