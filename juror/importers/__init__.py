"""Bring in trials that were run elsewhere: jobs, logs and tables of results."""
