"""Statistics: pure functions over arrays. docs/statistics.md describes the methods."""
