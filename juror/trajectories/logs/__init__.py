"""Read the logs of agent CLIs and other harnesses as ATIF."""
