"""Building variants of a skill, and checking that they hold the same knowledge."""
