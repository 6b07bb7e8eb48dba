"""A local page that lists studies and follows running ones."""
