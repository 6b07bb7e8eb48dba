"""Verdicts for CI: may a change of skills be merged, and may a trained router be released?"""
