"""``--subscription``: Claude Code on the user's own plan, with no API key.

Anthropic allows a plan's token only in its own unmodified CLI. So there is no gateway here: the CLI
gets the token in its variable and calls the provider itself, as the agent and as the judge.
"""
