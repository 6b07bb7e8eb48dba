"""Read a call's result: what failed, and which lines of a file the model was shown."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import groupby

from juror.trajectories.timeline import Call, strings_in

_REFUSAL = re.compile(
    r"No such file|(?:can't|cannot|could not|couldn't|unable to) (?:open|read|stat|access|cd)"
    r"|Permission denied|(?:Is|Not) a directory|: (?:command )?not found|does not exist"
    r"|Cannot find module",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\s'\"`\u2018\u2019:,()\[\]]+")
_EXIT_CODE = re.compile(r"^\[?(?:[Ee]xit code:?|Process exited with code) (\d+)\]?$", re.MULTILINE)
_TOOL_ERROR = re.compile(r"\s*(?:<tool_use_error>|\[error\]|[Ee]rror:)")
#: How Claude Code and Codex begin the result of a call that they did not let run.
_REJECTION = re.compile(
    r"\s*(?:<tool_use_error>|The user doesn't want to (?:proceed|take)|Permission to use \w+ "
    r"|Claude requested permissions? to|This (?:Bash )?command [^\n]*requires? approval"
    r"|[^\n]{0,40}command rejected by user)"
)
#: What numbering, ``grep`` and ``diff`` put before a line.
_PREFIXES = [
    re.compile(pattern)
    for pattern in (r"L?\d+(?:[\t\u2192:|-]|\s|$)", r"[^\s:]+:(?:\d+:)?", r"\S+?-\d+-", r"[<>+-]")
]
#: A shorter line, such as a fence or a brace, proves nothing about where it came from.
_TELLING_LENGTH = 10


class CallOutput:
    def __init__(self, text: str | None, failed: bool | None = None) -> None:
        self.text = _unwrapped(text or "")
        #: The log holds no result, as when the agent was stopped during the call.
        self.missing = text is None
        self._failed = failed

    @classmethod
    def of(cls, call: Call) -> "CallOutput":
        return cls(call.output, call.failed)

    @cached_property
    def failed(self) -> bool:
        if self._failed is not None:
            return self._failed
        code = _EXIT_CODE.search(self.text)
        return code[1] != "0" if code else bool(_TOOL_ERROR.match(self.text))

    @property
    def rejected(self) -> bool:
        """The harness turned the call down, so nothing of it ran."""
        return bool(_REJECTION.match(self.text))

    @property
    def empty(self) -> bool:
        return not self.missing and _EXIT_CODE.sub("", self.text).strip() in ("", "[no output]")

    def refuses(self, path: str) -> bool:
        """Whether an error message says that ``path`` could not be opened or found."""
        return any(
            path == word or (not word.startswith("/") and path.endswith(f"/{word}"))
            for word in self._refused
        ) or any(" " in path and posixpath.basename(path) in line for line in self._errors)

    def traces(self, path: str) -> bool:
        """Whether a traceback or a usage message shows that the script at ``path`` ran."""
        name = re.escape(posixpath.basename(path))
        return bool(re.search(rf'{name}", line \d|^[Uu]sage: .*{name}', self.text, re.MULTILINE))

    def without(self, lines: Collection[str]) -> str:
        """The output less the given lines, however they are numbered in it."""
        kept = (line for line in self.text.split("\n") if not any(f in lines for f in _forms(line)))
        return "\n".join(kept)

    def lacks_module(self, module: str) -> bool:
        lacking = re.findall(r"No module named '?([\w.]+)", self.text)
        return any(f"{module}.".startswith(f"{name}.") for name in lacking)

    def lines_of(self, file: Sequence[str]) -> frozenset[int]:
        """The lines of a file that are in the output.

        A line counts only in an unbroken run with one that is long and occurs once in the file.
        """
        lines = [(number, text) for number, line in enumerate(file) if (text := line.strip())]
        counts = Counter(text for _, text in lines)
        shown: set[int] = set()
        for present, group in groupby(lines, key=lambda line: line[1] in self.lines):
            run = list(group)
            telling = any(len(text) >= _TELLING_LENGTH and counts[text] == 1 for _, text in run)
            if present and (telling or len(run) == len(lines)):
                shown.update(number for number, _ in run)
        return frozenset(shown)

    @cached_property
    def _errors(self) -> list[str]:
        return [
            line for line in self.text.split("\n") if len(line) < 1000 and _REFUSAL.search(line)
        ]

    @cached_property
    def _refused(self) -> set[str]:
        # In "run.sh: line 3: x: not found" the script has started, and something in it failed.
        lines = (re.sub(r"^\S+: (?:line )?\d+: ", "", line) for line in self._errors)
        lines = (re.sub(r"^\S*(?:python[\d.]*|\.py|\.sh): (?=.*:)", "", line) for line in lines)
        return {posixpath.normpath(word) for line in lines for word in _WORD.findall(line)}

    @cached_property
    def lines(self) -> set[str]:
        """Each line as it is, and without what a tool may have put before it."""
        return {form for line in self.text.split("\n") for form in _forms(line)}


def _forms(line: str) -> list[str]:
    """A line of output as it is, and without each thing that a tool may have put before it."""
    line = line.strip()
    prefixes = (pattern.match(line) for pattern in _PREFIXES)
    return [line, *(line[prefix.end() :].strip() for prefix in prefixes if prefix)]


def share_of(file: Sequence[str], lines: frozenset[int]) -> float:
    """How much of a file's text, in characters, some of its lines hold."""
    sizes = [len(line.strip()) for line in file]
    return sum(sizes[number] for number in lines) / sum(sizes) if any(sizes) else 1.0


def _unwrapped(text: str) -> str:
    """Codex's JavaScript wrapper prints a command's result as JSON."""
    if '"output"' not in text:
        return text
    return "\n".join(map(_unwrapped_line, text.split("\n")))


def _unwrapped_line(line: str) -> str:
    try:
        wrapped = line.startswith(("{", "[")) and '"output"' in line
        return "\n".join([line, *strings_in(json.loads(line))]) if wrapped else line
    except (ValueError, RecursionError):
        return line
