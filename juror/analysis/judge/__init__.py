"""Decide whether the agent used what it accessed."""
