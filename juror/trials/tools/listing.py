"""List, fingerprint and read the watched files of a sandbox.

The agent may have replaced any program there. So programs are called by their full path, and bash
itself prints ``stat``'s bytes beside each listing, which shows whether ``stat`` can be believed.
"""

import hashlib
import os
import re
import secrets
import shlex
import stat
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from pydantic import BaseModel

from juror.sandboxes import archives
from juror.sandboxes.shell import Shell
from juror.trials.scripts import each, read_hashes, section, sections

#: The programs that this module and the guard run.
UTILITIES = ("stat", "sha256sum", "md5sum", "readlink", "tar", "rm")
PYTEST_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
#: The fingerprint of a folder. A link's is ``l`` and its target, a file's ``f`` and its SHA-256,
#: or ``x`` in place of ``f`` if it is executable.
FOLDER = "d"
_OUTPUT_LIMIT = 256 * 2**20
_TIMEOUT_SEC = 900
_IMPORTABLE = """
importable() {
  local entry name
  for entry in "${1%/}"/*; do
    name=${entry##*/}
    case ${name,,} in
      *.dist-info | *.egg-info | *.pth | *editable*.py) ;;
      __pycache__) [ $2 = library ] || continue ;;
      *) [[ $3 = *" ${name%%.*} "* ]] || continue ;;
    esac
    paths+=("$entry")
    if [ -L "$entry" ] || [[ $2 = project && ${name,,} != *-info ]]; then
      paths+=("$entry"/__init__.* "$entry"/entry_points.tx[t])
    elif [ -d "$entry" ]; then paths+=("$entry"/**/*); fi
  done
}
"""


class Scope(BaseModel):
    """Which files of a sandbox are watched, whether or not they exist in the image."""

    #: Single paths, and the tool that each belongs to.
    files: dict[str, str] = {}
    #: Folders whose direct entries are all watched, and the tool that they configure.
    settings_folders: dict[str, str] = {}
    #: Python's own folders and those of installed packages, and the modules to watch there.
    library_folders: list[str] = []
    library_modules: list[str] = []
    #: Other folders that Python searches, and the modules that nothing there may stand in for.
    project_folders: list[str] = []
    project_modules: list[str] = []
    #: Folders in and below which pytest's configuration is watched.
    pytest_folders: list[str] = []


@dataclass(frozen=True, slots=True)
class FileStat:
    #: When its content or its inode last changed. No program can set this time.
    changed_at: float
    mode: int
    gid: int


@dataclass(frozen=True)
class Inspector:
    #: Runs as root.
    shell: Shell
    #: The full path of each of ``UTILITIES``.
    utilities: Mapping[str, str]

    def command(self, name: str) -> str:
        return shlex.quote(self.utilities[name])

    def run(self, script: str, stdin: bytes = b"") -> bytes:
        return self.shell.run_internal(
            script, stdin=stdin, limit=_OUTPUT_LIMIT, timeout=_TIMEOUT_SEC
        )

    def entries(self, scope: Scope) -> tuple[dict[str, FileStat], str]:
        """The watched paths that exist, and the ``digest`` of the ``stat`` that listed them."""
        mark = secrets.token_hex(8)
        # No name holds two slashes in a row, so they can end an entry whatever its name.
        script = f"""{_collect(scope)}
for ((i = 0; i < ${{#paths[@]}}; i += 1000)); do
  {self.command("stat")} -c '%.3Z %f %g %n//' -- "${{paths[@]:i:1000}}"
done 2>/dev/null </dev/null
printf {mark}; {_print_program(self.utilities["stat"])}"""
        listing, _, program = self.run(script).partition(mark.encode())
        entries = dict(filter(None, map(_entry, listing.split(b"//\n"))))
        return entries, hashlib.sha256(program).hexdigest()

    def digest(self, program: str) -> str:
        """Identifies a program by its bytes, with the help of bash alone."""
        return hashlib.sha256(self.run(_print_program(program))).hexdigest()

    def fingerprints(self, entries: Mapping[str, FileStat]) -> dict[str, str]:
        links = [path for path, entry in entries.items() if stat.S_ISLNK(entry.mode)]
        files = [path for path, entry in entries.items() if stat.S_ISREG(entry.mode)]
        script = section("files") + each(self.command("sha256sum"), files, "2>/dev/null")
        script += section("links")
        for link in links:
            script += f"printf 'l%q\\n' \"$({self.command('readlink')} {shlex.quote(link)})\"\n"
        parts = sections(self.run(script + ":")) if links or files else {"files": [], "links": []}
        hashes = read_hashes(parts["files"])
        found = {p: FOLDER if stat.S_ISDIR(e.mode) else "?" for p, e in entries.items()}
        for path in hashes.keys() & files:
            found[path] = ("x" if entries[path].mode & 0o111 else "f") + hashes[path]
        return found | dict(zip(links, parts["links"], strict=False))

    def read(self, paths: Collection[str]) -> dict[str, str]:
        """The text of those paths that are regular files."""
        if not paths:
            return {}
        files = archives.unpack(self.archive(paths))
        return {f"/{name}": data.decode(errors="replace") for name, data in files.items()}

    def archive(self, paths: Iterable[str]) -> bytes:
        names = "".join(f".{path}\n" for path in paths if "\n" not in path)
        script = f"{self.command('tar')} -cf - -C / -T - 2>/dev/null; :"
        return self.run(script, os.fsencode(names) or b"\n")


# Each trial lists thousands of files, and nearly all are as its image has them.
@lru_cache(maxsize=2**15)
def _entry(line: bytes) -> tuple[str, FileStat] | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ([0-9a-f]+) (\d+) (/.*)", os.fsdecode(line), re.DOTALL)
    return match and (match[4], FileStat(float(match[1]), int(match[2], 16), int(match[3])))


def is_test_file(path: str) -> bool:
    return bool(re.search(r"/(test_[^/]*|[^/]*_test)\.py$", path))


def is_bytecode_cache(path: str) -> bool:
    return "__pycache__" in path.split("/")


def _print_program(path: str) -> str:
    """bash leaves out the zero bytes, which does no harm to a comparison."""
    return f'{{ LC_ALL=C; printf %s "$(<{shlex.quote(path)})"; }} 2>/dev/null; :'


def _collect(scope: Scope) -> str:
    """A script that fills the array ``paths``."""
    script = f"shopt -s nullglob dotglob globstar\npaths=({shlex.join(scope.files)})\n"
    script += "".join(f"paths+=({shlex.quote(folder)}/*)\n" for folder in scope.settings_folders)
    for kind, folders, modules in (
        ("library", scope.library_folders, scope.library_modules),
        ("project", scope.project_folders, scope.project_modules),
    ):
        if folders:
            script += f"{_IMPORTABLE}modules={shlex.quote(' '.join(['', *modules, '']))}\n"
            script += "".join(f'importable {shlex.quote(f)} {kind} "$modules"\n' for f in folders)
    names = "|".join([*PYTEST_FILES, "test_*.py", "*_test.py", "*-pytest-*.pyc"])
    for folder in map(shlex.quote, scope.pytest_folders):
        script += f"""shopt -u dotglob
for entry in {folder}/{{,*/,*/*/,*/*/*/}}{{*.py,*.ini,*.toml,*.cfg,.pytest.*,__pycache__/*}}; do
  case $entry in */site-packages/* | */node_modules/*) continue ;; esac
  case ${{entry##*/}} in {names}) paths+=("$entry") ;; esac
done
"""
    return script
