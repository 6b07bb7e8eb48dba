"""One attempt at one trial: set up a sandbox, run the agent, verify. It starts in ``attempt``."""
