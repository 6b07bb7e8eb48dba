"""The built-in paradigms."""
