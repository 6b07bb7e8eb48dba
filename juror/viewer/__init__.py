"""A local web app to follow studies, read their trials and reports, and review grades."""
