"""What can be shown of one file: its text, its pictures, or both."""

import base64
import json
import subprocess
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from juror.agents.pictures import Picture, fit_image
from juror.files import decode
from juror.grading.documents import MARK, SUFFIXES

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_CONVERT_SEC = 120


@dataclass(frozen=True)
class FileContents:
    text: str = ""
    #: What there is to the file that the text does not give; empty if nothing.
    hidden: str = "all of its content"
    pictures: tuple[Picture, ...] = ()
    #: Why it cannot be opened as what its name says, if that is so.
    problem: str | None = None
    #: Whether it may hold text, but was too large to fetch or to convert.
    unread: bool = False

    @property
    def plain_text(self) -> str | None:
        """Without the marks of a document's structure; ``None`` if it was not read."""
        if self.unread:
            return None
        return MARK.sub("", self.text) if self.hidden else self.text


def contents_of(name: str, data: bytes | None) -> FileContents:
    suffix = PurePosixPath(name).suffix.lower()
    if data is None:
        return FileContents(unread=suffix not in PICTURE_SUFFIXES)
    if suffix in SUFFIXES:
        return _document(suffix, data)
    if suffix in PICTURE_SUFFIXES:
        try:
            return FileContents(
                hidden="what its picture does not show", pictures=(fit_image(data),)
            )
        except ValueError as error:
            return FileContents(problem=str(error))
    text = decode(data)
    return FileContents() if "\0" in text else FileContents(text, hidden="")


@lru_cache(maxsize=32)
def _document(suffix: str, data: bytes) -> FileContents:
    command = [sys.executable, "-P", "-m", "juror.grading.documents", suffix]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=_CONVERT_SEC)
    except subprocess.TimeoutExpired:
        return FileContents(unread=True)
    if done.returncode:
        cause = decode(done.stderr).strip().rpartition("\n")[2][:200]
        return FileContents(problem=f"It does not open as a {suffix} file ({cause})")
    found = json.loads(done.stdout)
    pictures = tuple(fit_image(base64.b64decode(each)) for each in found["pictures"])
    hidden = "the look of pages that have no picture" if pictures else "how it looks on the page"
    return FileContents(found["text"], hidden, pictures)
