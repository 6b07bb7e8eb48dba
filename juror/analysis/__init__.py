"""Analyse stored trials: accesses, uptake, and the judges themselves."""
