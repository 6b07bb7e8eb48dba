"""Neutral names for skill files, which take the place of their paths and module names."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence

from juror.analysis.catalog import Resource

ALIAS = re.compile(r"resource-\d+(?:\.\w+)?")
#: Stands for a path in a skill that is no single file: a folder, a glob, a file that is missing.
_UNNAMED = "resource"

_PROSE = r"\.(?:md|markdown|txt|rst)"
_LETTER = r"\w@+~${}*\-"
_PATH = rf"(?<![{_LETTER}./\\])(?:[A-Z]:(?=\\))?[{_LETTER}]*+[./\\][{_LETTER}./\\]*"
#: ``./``, ``../``, ``$SKILL_DIR/`` or ``{baseDir}/``.
_RELATIVE = re.compile(r"^(?:\.\.?/|\$\w+/|\$?\{\w+\}/)+")
_REFERENCES = re.compile(rf"references?/(?:|.*\*.*|.*{_PROSE})")
_FOLDER_IN_COMMAND = re.compile(r"(\b(?:cd|ls)(?: +-\w+)* +)references?(?![\w./-])")
_FOLDER_IN_LISTING = re.compile(r"^(d[rwx-]{9}.* |[^\w\n]*)references?$", re.MULTILINE)

_FROM_IMPORT = re.compile(r"\b(from +)([\w.]+)( +import +)(\([\w\s,]+\)|[\w, ]+)")
_IMPORT = re.compile(r"((?:^|[;:\"'`]|\\n)[ \t]*import +)([\w., ]+)", re.MULTILINE)
_RUN_MODULE = re.compile(r"(python[\d.]* +-m +)([\w.]+)")
_IMPORTED_NAME = re.compile(r"(?<![\w.])(?<!\bas )[\w.]+")
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")


class Aliases:
    """One alias for each file. Their order says nothing, and prose has no extension.

    Several files can fit one name. ``near`` then decides: it holds the files that a step reached,
    or the file that a text comes from.
    """

    def __init__(
        self,
        files: Iterable[Resource],
        *,
        accessed: Collection[Resource],
        imported: Collection[Resource],
        commands: Iterable[str],
    ) -> None:
        """``commands`` may show that the agent has a file of its own with a skill file's name."""
        shuffled = sorted(set(files), key=lambda r: hashlib.sha256(ascii(r).encode()).digest())
        self._aliases: dict[Resource, str] = {}
        self._by_name: dict[str, list[Resource]] = {}
        for number, file in enumerate(shuffled, start=1):
            suffix = re.search(rf"(?!{_PROSE}$)\.\w+$", file.path.lower())
            self._aliases[file] = f"resource-{number}{suffix[0] if suffix else ''}"
            self._by_name.setdefault(posixpath.basename(file.path).lower(), []).append(file)
        self._files = {alias: file for file, alias in self._aliases.items()}
        self._accessed, self._imported = accessed, imported
        self._paths = _path_pattern(self._by_name)
        skills = "|".join({re.escape(posixpath.basename(f.skill).lower()) for f in shuffled})
        self._in_skill = re.compile(
            rf"(?:^|/)(?:skill\.md$|(?:{skills})/references?(?:/|$)|skills/(?:{skills})/.*{_PROSE}$)"
        )
        self._own_names = {name for text in commands for name in self._namesakes(text)}

    def of(self, file: Resource) -> str:
        return self._aliases[file]

    def hide(self, text: str, near: Sequence[Resource] = ()) -> str:
        """Replace what names a skill file or its folder of references. Other words stay."""
        if "SKILL.md" in text:
            text = _FOLDER_IN_LISTING.sub(rf"\1{_UNNAMED}", text)
        text = _FOLDER_IN_COMMAND.sub(rf"\1{_UNNAMED}", text)
        text = self._paths.sub(lambda found: self._hide_path(found[0], near), text)
        return self._hide_modules(text, near)

    def files_in(self, hidden: str) -> set[Resource]:
        """The files whose aliases are in a text."""
        return {self._files[alias] for alias in ALIAS.findall(hidden) if alias in self._files}

    def restore(self, hidden: str) -> str:
        """Put each file's path in its skill in place of its alias."""
        files = self._files
        return ALIAS.sub(lambda m: files[m[0]].path if m[0] in files else m[0], hidden)

    def _hide_path(self, word: str, near: Sequence[Resource]) -> str:
        written = word.rstrip(".\\")
        if not re.search(r"[./\\]", written):
            return word  # The last word of a sentence.
        path = _normalised(written)
        fitting = self._fitting(path) or self._scripts_fitting(path)
        if path in self._own_names:
            fitting = [file for file in fitting if file in near]
        if fitting:
            return self._choose(fitting, near) + word[len(written) :]
        if self._in_skill.search(path) or _REFERENCES.fullmatch(path):
            return _UNNAMED + word[len(written) :]
        if "\\" in written:  # No Windows path then, but escapes in a string.
            return "\\".join(self._hide_path(piece, near) for piece in word.split("\\"))
        return word

    def _fitting(self, path: str) -> list[Resource]:
        """The files that a path can mean: those it leads to, or else those it is a copy of."""
        tail, named = f"/{path}", self._by_name.get(posixpath.basename(path), ())
        exact = [
            file
            for file in named
            if tail.endswith(f"/{posixpath.basename(file.skill)}/{file.path}".lower())
            or f"/{file}".lower().endswith(tail)
        ]
        return exact or [f for f in named if "/" in f.path and tail.endswith(f"/{f.path}".lower())]

    def _scripts_fitting(self, path: str) -> list[Resource]:
        """JavaScript imports a file by its path less the extension."""
        if not self._imported or "." in posixpath.basename(path):
            return []
        files = (file for suffix in _JAVASCRIPT for file in self._fitting(path + suffix))
        return [file for file in files if file in self._imported]

    def _choose(self, files: Sequence[Resource], near: Sequence[Resource]) -> str:
        skills = {file.skill for file in near}
        ranks = [(file in near, file.skill in skills, file in self._accessed) for file in files]
        best = max(ranks)
        return self.of(files[ranks.index(best)]) if ranks.count(best) == 1 else _UNNAMED

    def _namesakes(self, command: str) -> Iterable[str]:
        """The names of skill files that stand for another file in this command."""
        for found in self._paths.finditer(command):
            path = _normalised(found[0].rstrip(".\\"))
            if (name := posixpath.basename(path)) in self._by_name:
                before = command[max(found.start() - 2, 0) : found.start()]
                written_here = path == name and ">" in before
                if written_here or not (self._fitting(path) or self._in_skill.search(path)):
                    yield name

    def _hide_modules(self, text: str, near: Sequence[Resource]) -> str:
        bound: dict[str, str] = {}

        def names(listed: str, package: str = "") -> str:
            def hide_name(name: re.Match[str]) -> str:
                alias = self._module(package + name[0], near)
                if alias:
                    bound[name[0]] = alias
                return alias or name[0]

            return _IMPORTED_NAME.sub(hide_name, listed)

        def from_import(found: re.Match[str]) -> str:
            module = self._module(found[2], near) or found[2]
            return found[1] + module + found[3] + names(found[4], f"{found[2]}.")

        text = _FROM_IMPORT.sub(from_import, text)
        text = _IMPORT.sub(lambda found: found[1] + names(found[2]), text)
        text = _RUN_MODULE.sub(lambda m: m[1] + (self._module(m[2], near) or m[2]), text)
        for name, alias in bound.items():
            text = re.sub(rf"(?<![\w./-]){re.escape(name)}(?=\.(?!py\b)[A-Za-z_])", alias, text)
        return text

    def _module(self, name: str, near: Sequence[Resource]) -> str | None:
        """A module's alias. Unless the agent imported the file, ``docx`` is the library."""
        path = name.strip(".").replace(".", "/").lower()
        files = [
            file
            for file in self._fitting(f"{path}.py") or self._fitting(f"{path}/__init__.py")
            if "/" in path or file in self._imported or file in near
        ]
        return self._choose(files, near) if files else None


def _path_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Finds what may be a path, also if it ends in one of these names with a space or the like."""
    odd = [name for name in names if "." in name and not re.fullmatch(rf"[{_LETTER}.]+", name)]
    if not odd:
        return re.compile(_PATH)
    ends = "|".join(map(re.escape, sorted(odd, key=len, reverse=True)))
    return re.compile(rf"(?<![{_LETTER}./\\])(?:[{_LETTER}./\\]*[/\\])?(?i:{ends})|{_PATH}")


def _normalised(path: str) -> str:
    return _RELATIVE.sub("", re.sub(r"\\+", "/", path)).lower()
