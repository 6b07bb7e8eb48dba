"""Routing evaluations."""
