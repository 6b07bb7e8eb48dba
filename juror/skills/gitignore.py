"""Which paths git ignores. Rules are matched here, since a git process for each skill is slow."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from wcmatch import glob

from juror.files import read_text

_TIMEOUT_SEC = 60


@dataclass(frozen=True)
class _Rule:
    #: The folder that the pattern is relative to, with a slash at its end.
    base: str
    pattern: re.Pattern[str]
    folders_only: bool
    #: Written with ``!``.
    exception: bool

    def matches(self, path: str) -> bool:
        if not self.pattern.match(path[len(self.base) :]):
            return False
        return not self.folders_only or (Path(path).is_dir() and not Path(path).is_symlink())


@dataclass(frozen=True)
class _Scope:
    """What holds for the entries of one folder."""

    repository: "_Repository | None" = None
    #: The later outrank the earlier.
    rules: tuple[_Rule, ...] = ()
    ignored: bool = False


class GitIgnore:
    """Answers as git would, for absolute paths with no link among their parents.

    Outside a repository, the ``.gitignore`` files from ``root`` down count.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._scopes: dict[Path, _Scope] = {}
        self._dropped: set[_Rule] = set()

    def ignores(self, path: Path) -> bool:
        scope = self._scope(path.parent)
        if not (scope.ignored or self._rule_against(path, scope)):
            return False
        return not (scope.repository and scope.repository.tracks(path))

    def drop_rules_against(self, path: Path) -> None:
        """Disregard the rules that make git ignore this path or a folder above it."""
        while self.ignores(path):
            topmost = next(up for up in (path, *path.parents) if not self._scope(up.parent).ignored)
            rule = self._rule_against(topmost, self._scope(topmost.parent))
            assert rule is not None
            self._dropped.add(rule)
            self._scopes.clear()

    def _scope(self, folder: Path) -> _Scope:
        if folder in self._scopes:
            return self._scopes[folder]
        if os.path.lexists(folder / ".git"):
            repository = _repository(folder)
            rules = [_read_rules(file, folder, repository) for file in repository.exclude_files]
            scope = _Scope(repository, sum(rules, ()))
        elif folder == folder.parent:
            scope = _Scope()
        else:
            outer = self._scope(folder.parent)
            scope = replace(outer, ignored=outer.ignored or bool(self._rule_against(folder, outer)))
        if scope.repository or folder.is_relative_to(self._root):
            own = _read_rules(folder / ".gitignore", folder, scope.repository)
            scope = replace(scope, rules=scope.rules + own)
        self._scopes[folder] = scope
        return scope

    def _rule_against(self, path: Path, scope: _Scope) -> _Rule | None:
        """The last rule that matches the path itself, unless that is an exception."""
        text = str(path)
        for rule in reversed(scope.rules):
            if rule.matches(text) and rule not in self._dropped:
                return None if rule.exception else rule
        return None


class _Repository:
    """What only git can tell. If git cannot answer, nothing counts as tracked."""

    def __init__(self, top: Path) -> None:
        self._top = top

    @cached_property
    def exclude_files(self) -> tuple[Path, ...]:
        """The user's own ignore file, then the repository's."""
        default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        own = self._git("config", "--path", "core.excludesFile") or default
        local = self._git("rev-parse", "--git-path", "info/exclude") or ".git/info/exclude"
        return self._top / own, self._top / local

    @cached_property
    def ignores_case(self) -> bool:
        return self._git("config", "--bool", "core.ignoreCase") == "true"

    def tracks(self, path: Path) -> bool:
        """Whether this file, or a file in this folder, is in the index."""
        written = self._index.stat().st_mtime_ns if self._index.is_file() else None
        return path.relative_to(self._top).as_posix() in _tracked(self, written)

    @cached_property
    def _index(self) -> Path:
        return self._top / self._git("rev-parse", "--git-path", "index")

    def tracked_files(self) -> list[str]:
        return self._git("ls-files", "-z").split("\0")

    def _git(self, *arguments: str) -> str:
        # The repository may be a stranger's. These commands run a program from its configuration
        # in two ways, and both are shut off: a file system monitor, and fetching a missing object.
        place = ("--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor=")
        env = {name: value for name, value in os.environ.items() if name != "GIT_INDEX_FILE"}
        try:
            done = subprocess.run(
                ["git", "-C", self._top, *place, *arguments],
                env=env | {"GIT_ALLOW_PROTOCOL": "none"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SEC,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return os.fsdecode(done.stdout).removesuffix("\n")


_repository = cache(_Repository)


@lru_cache(maxsize=16)
def _tracked(repository: _Repository, index_written: int | None) -> frozenset[str]:
    """The tracked files and their folders, listed anew whenever the index has been written."""
    paths: set[str] = set()
    for name in repository.tracked_files():
        while name and name not in paths:
            paths.add(name)
            name = name.rpartition("/")[0]
    return frozenset(paths)


def _read_rules(file: Path, base: Path, repository: _Repository | None) -> tuple[_Rule, ...]:
    if not os.path.isfile(file):  # noqa: PTH113 (false in a folder that we may not search)
        return ()
    return _parse(read_text(file), base, ignore_case=bool(repository and repository.ignores_case))


@lru_cache(maxsize=256)
def _parse(text: str, base: Path, *, ignore_case: bool) -> tuple[_Rule, ...]:
    flags = glob.GLOBSTAR | glob.DOTGLOB | (glob.IGNORECASE if ignore_case else glob.CASE)
    rules = []
    for written in text.split("\n"):
        line = re.sub(r"(?<![\\ ]) +$", "", written)
        pattern = line.removeprefix("!").removesuffix("/")
        if line.startswith("#") or not pattern.strip("/"):
            continue
        # A slash ties a pattern to the folder of its file.
        pattern = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
        # To git, "a/**" is what lies in "a", and not "a" itself.
        regex = glob.translate(re.sub(r"/\*\*$", "/**/*", pattern), flags=flags)[0][0]
        folder = f"{str(base).rstrip('/')}/"
        rules.append(_Rule(folder, re.compile(regex), line.endswith("/"), line.startswith("!")))
    return tuple(rules)
