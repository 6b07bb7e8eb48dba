"""Find a browser. Playwright only drives it, and downloads none of its own."""

import os
import shutil

_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_browser():
    """``$CHROME_PATH``, or the first of the usual commands that is installed."""
    return os.environ.get("CHROME_PATH") or next(filter(None, map(shutil.which, _NAMES)), None)
