"""Sandboxes as Docker containers, through the Docker SDK."""
