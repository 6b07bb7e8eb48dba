"""A study for a paper: its tables in LaTeX, its figures in PDF and SVG, and its methods."""
