"""Places where a trial runs, behind one protocol."""
