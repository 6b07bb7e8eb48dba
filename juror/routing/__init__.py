"""Skill routing: routers, their evaluation and training, and the release gate."""
