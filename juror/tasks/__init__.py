"""Read tasks and resolve suites."""
