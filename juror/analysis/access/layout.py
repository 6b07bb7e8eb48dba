"""Which paths of a sandbox are skill files, as far as is known at each point of a trial."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from urllib.parse import unquote

from juror.analysis.access.windows import as_posix, is_windows_path, with_posix_paths
from juror.analysis.catalog import Catalog, Resource

#: Claude Code puts this before the body of a skill that it loads, and OpenCode after it.
_BASE_DIRECTORY = re.compile(r"^Base directory for this skill: (file://)?((?:/|\w:).*)", re.M)
_PATH = re.compile(r"(?<![\w.~$}/*-])/[\w@+.-]+(?:/[\w@+.-]+)+")
#: A whole argument that names a skill's root. Unlike a path in running text, it may have spaces.
_ROOT_FILE = re.compile(r"(?:/[\w@+.()-]+(?: [\w@+.()][\w@+.()-]*)*)+/SKILL\.md")
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]+\.[A-Za-z]\w{0,7}\b")
#: Where agents keep their skills.
_SHELF = re.compile(
    r"(?:.*/\.[\w-]+|.*/\.(?:config|gemini|pi|codeium)/[\w-]+|.*/\.claude/plugins/.+"
    r"|/etc/codex|/root|/home/[^/]+|)/skills?(?=/|$)"
)
_IN_SKILLS_FOLDER = re.compile(r"/skills?/([\w@+-][\w@+. -]*(?=/)|[\w@+-]+(?: [\w@+-]+)*$)")
_LOOKS_LIKE_FILE = re.compile(r"[^*?\[\n]*[^/*?\[\n]\.[A-Za-z]\w{0,7}")


class Layout:
    """The skill folders of one trial, and the copies and links that the agent has made.

    Given ``places``, skills lie there and nowhere else. Without them, their folders are inferred
    from the paths in the log; without a catalog, so are their files.
    """

    def __init__(self, catalog: Catalog | None, places: Mapping[str, str] | None) -> None:
        self.catalog = catalog
        self._infer = places is None
        self._folders: dict[str, Resource] = {}
        self._files: dict[str, Resource] = {}
        self._copies: set[str] = set()
        self._shelves: set[str] = set()
        self._skills: set[str] = set(catalog.skills if catalog else ())
        self._names: set[str] = set()
        for place, source in (places or {}).items():
            self._place(posixpath.normpath(place), source.strip("/"))

    def learn(self, texts: Iterable[str]) -> None:
        """Take skill folders and files from what the agent was told and shown."""
        if not self._infer:
            return
        paths: set[str] = set()
        for text in texts:
            if "skill" in text or "SKILL" in text:
                paths.update(f"{folder}/SKILL.md" for folder in base_directories(text))
                text = with_posix_paths(text)
                if _ROOT_FILE.fullmatch(text):
                    paths.add(text)
                lines = [line for line in text.split("\n") if "No such file" not in line]
                paths.update(path.rstrip(".") for path in _PATH.findall("\n".join(lines)))
            if self.catalog is None and ".py" in text:
                self._names.update(_FILE_NAME.findall(text))
        for path in sorted(paths):
            if path.endswith("/SKILL.md"):
                self.add_skill(posixpath.dirname(path))
        for path in sorted(paths):
            if self.catalog is None and (found := self.resource(path)) and looks_like_file(path):
                self._files[path] = found

    def add_skill(self, folder: str) -> None:
        """Take ``folder`` for a skill's own, unless the places of skills are known."""
        name = posixpath.basename(folder)
        skill = self.catalog.skill_named(name) if self.catalog else name
        if self._infer and skill and folder not in self._folders:
            self._skills.add(skill)
            self._folders[folder] = Resource(skill, "")
            self._place(folder, skill)

    def root_of(self, name: str) -> Resource | None:
        """The ``SKILL.md`` of the skill that an agent calls ``name``."""
        name = name.strip().lstrip("/").rpartition(":")[2]
        if self.catalog:
            skill = self.catalog.skill_named(name)
            return self.catalog.skills[skill] if skill else None
        return Resource(name, "SKILL.md") if self._infer and name else None

    def resource(self, path: str) -> Resource | None:
        """What ``path`` stands for if it lies in a skill's folder, whether or not it exists."""
        self._discover(path)
        if path in self._files:
            return self._files[path]
        folder = path
        while folder := folder.rpartition("/")[0]:
            if inside := self._folders.get(folder):
                return Resource(inside.skill, posixpath.join(inside.path, path[len(folder) + 1 :]))
        return None

    def skill_folders(self) -> list[str]:
        return [folder for folder, inside in self._folders.items() if not inside.path]

    def is_file(self, path: str) -> bool:
        self._discover(path)
        return path in self._files

    def is_copy(self, path: str) -> bool:
        return path in self._copies

    def exists(self, path: str) -> bool | None:
        """Known only for skill files and their folders."""
        if self.is_file(path) or self.files_under(path):
            return True
        return False if self.catalog and self.resource(path) else None

    def mentioned(self, file_name: str) -> bool:
        return file_name in self._names

    def files_under(self, folder: str) -> list[str]:
        self._discover(folder)
        prefix = folder.rstrip("/") + "/"
        return sorted(path for path in self._files if path.startswith(prefix))

    def glob(self, pattern: str, *, recursive: bool = False) -> list[str]:
        """The known files and folders that match an absolute pattern."""
        self._discover(pattern)
        wanted = re.sub(r"(/\*\*)+(?=/|$)", "/**", pattern).split("/")
        return sorted({m for path in self._files for m in _matches(path, wanted, recursive)})

    def duplicate(self, source: str, target: str, *, link: bool = False) -> None:
        """From now on ``target`` stands for the file or folder ``source``."""
        inside = self._folders.get(source) or self.resource(source)
        if inside and not self.is_file(source) and (link or self.catalog is None):
            self._folders[target] = inside
        for path in [source] if self.is_file(source) else self.files_under(source):
            copy = target + path[len(source) :]
            self._files[copy] = self._files[path]
            if not link:
                self._copies.add(copy)

    def remember(self, path: str, resource: Resource) -> None:
        if self.catalog is None:
            self._files[path] = resource

    def overwrite(self, path: str) -> None:
        """A copy that the agent replaces holds nothing of the skill any more."""
        if path in self._copies:
            self._copies.remove(path)
            del self._files[path]

    def _place(self, place: str, source: str) -> None:
        if self.catalog is None:
            if self._infer:
                self._files[f"{place}/SKILL.md"] = Resource(source, "SKILL.md")
            return
        prefix = f"{source}/" if source else ""
        for name, resource in self.catalog.resources.items():
            if name == source:
                self._files[place] = resource
            elif name.startswith(prefix):
                path = posixpath.join(place, name[len(prefix) :])
                self._files[path] = resource
                if path.endswith(f"/{resource.path}") and resource.is_root:
                    self._folders[posixpath.dirname(path)] = Resource(resource.skill, "")

    def _discover(self, path: str) -> None:
        """Notice a folder where agents keep skills, or a known skill in any ``skills`` folder."""
        if not self._infer or "/skill" not in path:
            return
        shelf = _SHELF.match(path)
        if shelf and shelf[0] not in self._shelves:
            self._shelves.add(shelf[0])
            for skill in sorted(self._skills):
                self.add_skill(f"{shelf[0]}/{skill}")
        for named in _IN_SKILLS_FOLDER.finditer(path):
            on_shelf = shelf is not None and shelf.end() == named.start(1) - 1
            folder = path[: named.end()]
            holds_skills = any(known.startswith(f"{folder}/") for known in self._folders)
            if (named[1] in self._skills or on_shelf) and not holds_skills:
                self.add_skill(folder)


def base_directories(text: str) -> Iterator[str]:
    """The folders of the skills that a harness says it has loaded."""
    for as_url, given in _BASE_DIRECTORY.findall(text):
        folder = (unquote(given) if as_url else given).rstrip()
        yield (as_posix(folder) if is_windows_path(folder) else folder).rstrip("/")


def looks_like_file(path: str) -> bool:
    return bool(_LOOKS_LIKE_FILE.fullmatch(path))


def _matches(path: str, wanted: list[str], recursive: bool) -> Iterator[str]:
    parts = path.split("/")
    if recursive and "**" in wanted:
        at = wanted.index("**")
        tail = [part for part in wanted[at + 1 :] if part != "**"]
        wanted = wanted[:at] + ["*"] * max(len(parts) - at - len(tail), 0) + tail
    if len(parts) >= len(wanted) and all(map(_fits, parts, wanted)):
        yield "/".join(parts[: len(wanted)])


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))
