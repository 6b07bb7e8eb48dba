"""``python -m juror``."""

from juror.cli.app import script

if __name__ == "__main__":
    script()
