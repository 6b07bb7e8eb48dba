"""Revise a skill by its weakest scores, and lose nothing that it knew."""
