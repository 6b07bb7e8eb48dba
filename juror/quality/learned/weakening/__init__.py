"""Copies of a skill that are worse in one property, or only longer."""
