"""A study: tasks and conditions, run as matched trials under a rule that picks the next ones.

``design`` makes a ``Study`` of the settings, ``prepare`` builds what it needs, ``allocate`` has the
rules, and ``run`` puts them together.
"""
