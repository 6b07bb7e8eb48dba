"""Scores for a skill's document, and revisions guided by them."""
