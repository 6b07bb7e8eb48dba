"""Sandboxes as pods. Only ``cluster`` and ``streams`` import the optional client."""
