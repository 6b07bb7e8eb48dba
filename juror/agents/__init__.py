"""Agents, behind one protocol."""
