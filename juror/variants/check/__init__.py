"""The preservation check. It reads two skills, and knows nothing of how either was made."""
