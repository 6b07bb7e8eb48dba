"""Measure whether the way an Agent Skill is written changes what an agent does."""

__version__ = "0.1.0"
