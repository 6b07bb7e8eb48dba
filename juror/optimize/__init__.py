"""Studies in stages, which end in an edit to a skill and one test of it on fresh trials."""
