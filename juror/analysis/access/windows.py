"""Write Windows paths as Git Bash does, so that the rest of the detector knows one form."""

import re

_ABSOLUTE = re.compile(r"/?([A-Za-z]):[\\/]")
#: In running text: a path that begins with a drive or a home, or one with a skill's folder in it.
_IN_TEXT = re.compile(
    r"""(?<![\w\\/])(?:[A-Za-z]:|~|\.\.?|\$HOME|\$env:USERPROFILE|%USERPROFILE%|\.\w+(?=\\+skills))"""
    r"""(?:\\+[\w@+.*()-]+(?:(?: [\w@+.()-]+){1,3}(?=\\))?)+"""
)
_HOME = re.compile(r"^(?:\$env:USERPROFILE|%USERPROFILE%)")


def is_windows_path(path: str) -> bool:
    return bool(_ABSOLUTE.match(path))


def as_posix(path: str) -> str:
    r"""``C:\Users\me`` becomes ``/c/Users/me``, and ``a\b`` becomes ``a/b``."""
    path = re.sub(r"\\+", "/", _HOME.sub("~", path))
    return (
        f"/{drive[1].lower()}/{path[drive.end() :]}" if (drive := _ABSOLUTE.match(path)) else path
    )


def with_posix_paths(text: str) -> str:
    """A command or an output with its Windows paths rewritten. Other backslashes stay."""
    return _IN_TEXT.sub(lambda path: as_posix(path[0]), text) if "\\" in text else text
