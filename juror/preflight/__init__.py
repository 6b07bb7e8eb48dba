"""Checks and builds that come before a study: the machine, the tasks and their images."""
