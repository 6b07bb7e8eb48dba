"""Find the skills' text where a build has put it inside other files.

An agent loads ``CLAUDE.md`` in every condition, and can unpack an archive. So such text is taken
out of the sandbox where that can be done exactly, and otherwise the task is refused.
"""

import bz2
import gzip
import hashlib
import io
import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.files import list_files
from juror.sandboxes import archives
from juror.sandboxes.shell import Shell
from juror.trials.bundle import Bundle
from juror.trials.scripts import each, section, sections
from juror.trials.skill_locations import is_entry, is_licence

#: Files that agents load without being asked.
_MEMORY_FILE = re.compile(
    r"/((claude|agents?|gemini|qwen|copilot-instructions)(\.\w+)?\.md|\.(cursor|windsurf|cline)rules"
    r"|\.goosehints|\.(claude|cursor)/rules/.*)$",
    re.IGNORECASE,
)
_ARCHIVE_SUFFIXES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip", ".skill")
_DECOMPRESS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
#: Installed software, which is too large to search and the same in every condition.
_SKIPPED = (
    *(f"-path /usr/{name}" for name in ("lib", "lib64", "share", "include", "bin", "sbin")),
    *(f"-path /var/{name}" for name in ("lib/apt", "lib/dpkg", "cache")),
    *(f"-name {name}" for name in ("site-packages", "dist-packages", "node_modules", ".cache")),
    "-path /usr/local/lib",
)
_LARGEST_TEXT = 4 * 2**20
_LARGEST_ARCHIVE = 32 * 2**20
_MOST_UNPACKED = 256 * 2**20
_TIMEOUT_SEC = 900


@dataclass(frozen=True)
class _Page:
    """One Markdown file of the skills."""

    name: str
    data: bytes
    #: Its lines of prose that are too long to appear elsewhere by chance.
    lines: frozenset[bytes]

    def is_quoted_in(self, data: bytes, *, at_all: bool = False) -> bool:
        """References are often taken from a library's manual, so they must match nearly whole."""
        found = sum(line in data for line in self.lines)
        if at_all or not found:
            return bool(found)
        if is_entry(self.name):
            return found >= min(10, max(2, len(self.lines) / 2), len(self.lines))
        return found >= max(3, 0.8 * len(self.lines)) or self.data.strip() in data


@dataclass
class Embedded:
    #: Files that held skill text, as they are without it.
    cleaned: dict[str, bytes] = field(default_factory=dict)
    #: Archives that hold nothing but the skills' files.
    archives: list[str] = field(default_factory=list)


class SkillText:
    def __init__(self, source: Bundle, context: Path) -> None:
        """``context`` is the image's build context, which holds the task's own data."""
        self._source = source
        self._context = context
        names = [n for n in source.files if n.lower().endswith(".md") and not is_licence(n)]
        pages = (_page(name, (source.folder / name).read_bytes()) for name in names)
        self._pages = [page for page in pages if page.lines]

    def search(
        self, admin: Shell, volumes: Sequence[str], is_known: Callable[[str], bool]
    ) -> Embedded:
        """Look through a sandbox, apart from the files that are known to be the skills' own."""
        if not self._pages:
            return Embedded()
        named = " -o ".join(f"-iname '*{suffix}'" for suffix in _ARCHIVE_SUFFIXES)
        tests = (
            rf"-xdev \( {' -o '.join(_SKIPPED)} \) -prune -o -type f \( \( {named} "
            rf"-o -path '*/objects/pack/*.idx' \) -size -{_LARGEST_ARCHIVE}c -print "
            rf"-o \( {' -o '.join(f'-path {path!r}' for path in self._git_paths())} \) -print "
            rf"-o -size -{_LARGEST_TEXT}c -exec grep -lFf $lines {{}} + \) 2>/dev/null"
        )
        script = "lines=/dev/.skill-lines; cat >$lines; export LC_ALL=C\n" + section("found")
        script += each("find", ["/", *volumes], tests) + "rm $lines"
        lines = b"\n".join({line for page in self._pages for line in page.lines})
        output = admin.run_internal(script, stdin=lines, limit=_MOST_UNPACKED, timeout=_TIMEOUT_SEC)
        found = Embedded()
        paths = sorted({path for path in sections(output)["found"] if not is_known(path)})
        for path, data in _download(admin, paths):
            self.examine(path, data, found)
        return found

    def examine(self, path: str, data: bytes, found: Embedded) -> None:
        """Add to ``found`` what must be done about one file, or refuse the task."""
        if "/objects/" in path and (name := self._committed(path, data)):
            raise _refusal(name, f"the Git history in {path.partition('/objects/')[0]}")
        if path.lower().endswith(_ARCHIVE_SUFFIXES):
            members = dict(_members(path, data))
            pages = self._quoted(b"\n".join(members.values()), path, data)
            hashes = {hashlib.sha256(content).hexdigest() for content in members.values()}
            if pages and hashes <= {*self._source.files.values()}:
                found.archives.append(path)
            elif pages:
                raise _refusal(pages[0].name, f"the archive {path}, among other files")
        elif pages := self._quoted(data, path, data):
            rest = data
            for page in pages if b"\0" not in data else ():
                for text in (page.data.strip(), _body(page.data).strip()):
                    rest = rest.replace(text, b"") if text else rest
            if left := self._quoted(rest, path, data):
                raise _refusal(left[0].name, f"{path}, in a form that cannot be taken out exactly")
            found.cleaned[path] = rest

    def _quoted(self, text: bytes, path: str, file: bytes) -> list[_Page]:
        """The pages that ``text``, which comes from this file, gives away."""
        at_all = bool(_MEMORY_FILE.search(path))
        pages = [
            it for it in self._pages if it.is_quoted_in(text, at_all=at_all and is_entry(it.name))
        ]
        if pages and not at_all and self._is_task_data(file):
            # A skill may quote the data that it is about. The data does not hold a whole skill.
            pages = [it for it in pages if is_entry(it.name) and _body(it.data).strip() in text]
        return sorted(pages, key=lambda page: -len(page.data))

    def _is_task_data(self, data: bytes) -> bool:
        names = list_files(self._context) if self._context.is_dir() else []
        paths = (self._context / name for name in names if not name.startswith("skills/"))
        return any(it.stat().st_size == len(data) and it.read_bytes() == data for it in paths)

    def _blobs(self) -> dict[str, str]:
        """Git's name for the content of each ``SKILL.md``."""
        return {
            hashlib.sha1(b"blob %d\0%b" % (len(page.data), page.data)).hexdigest(): page.name
            for page in self._pages
            if is_entry(page.name)
        }

    def _git_paths(self) -> Collection[str]:
        return [f"*/objects/{blob[:2]}/{blob[2:]}" for blob in self._blobs()] or ["/none"]

    def _committed(self, path: str, data: bytes) -> str | None:
        for blob, name in self._blobs().items():
            packed = path.endswith(".idx") and bytes.fromhex(blob) in data
            if packed or path.endswith(f"{blob[:2]}/{blob[2:]}"):
                return name
        return None


def _page(name: str, data: bytes) -> _Page:
    prose = re.sub(rb"(?ms)^\s*```.*?^\s*```", b"", data)
    lines = (
        re.sub(rb"^description:", b"", line).strip(b" \t\r\"'-*>#") for line in prose.split(b"\n")
    )
    long = (
        line
        for line in lines
        if len(line) >= 24 and len(re.findall(rb"\w\w+|[\x80-\xff]{6}", line)) >= 5
    )
    return _Page(name, data, frozenset(line for line in long if b"\0" not in line))


def _body(data: bytes) -> bytes:
    """A page without its frontmatter."""
    return re.sub(rb"(?s)\A(\xef\xbb\xbf)?---.*?\n---", b"", data)


def _download(admin: Shell, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    """A few files at a time, so that even the largest fit in memory."""
    step = _MOST_UNPACKED // _LARGEST_ARCHIVE
    for start in range(0, len(paths), step):
        script = each("tar -cf - -C /", [f".{it}" for it in paths[start : start + step]], "2>&-")
        output = admin.run_internal(script + ":", limit=2 * _MOST_UNPACKED, timeout=_TIMEOUT_SEC)
        yield from ((f"/{name}", data) for name, data in archives.unpack(output).items())


def _members(path: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    """The start of each file in an archive, up to a limit in all. A damaged one ends early."""
    left = _MOST_UNPACKED
    with suppress(tarfile.TarError, *_DAMAGED):
        for name, content in _open(path, io.BytesIO(data)):
            yield name, content
            if (left := left - len(content)) < 0:
                return


def _open(path: str, file: io.BytesIO) -> Iterator[tuple[str, bytes]]:
    if tarfile.is_tarfile(file):
        with tarfile.open(fileobj=file) as tar:
            for member in tar:
                if member.isreg() and (content := tar.extractfile(member)):
                    yield member.name, content.read(_LARGEST_TEXT)
    elif zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    with zipped.open(info) as opened:
                        yield info.filename, opened.read(_LARGEST_TEXT)
    elif decompress := _DECOMPRESS.get(posixpath.splitext(path.lower())[1]):
        file.seek(0)
        with decompress(file) as single:
            yield path, single.read(_LARGEST_TEXT)


def _refusal(page: str, where: str) -> JurorError:
    return JurorError(
        f"its build put the text of {page} into {where}, where every condition would have it. "
        "Leave that step out of the Dockerfile: juror itself puts the skills where an agent looks."
    )
