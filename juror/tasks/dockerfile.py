"""Read a Dockerfile: its instructions, and the stages that they make up."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from juror.errors import JurorError
from juror.tasks.variables import expand

_ESCAPE = re.compile(r"\A(?:#\s*\w+\s*=.*\n)*?#\s*escape\s*=\s*(`)", re.IGNORECASE)
_FLAG = re.compile(r"""--([\w-]+)(?:=((?:"[^"]*"|'[^']*'|\S)*))?\s+""")
#: A heredoc's opening, after the things in which ``<<`` means something else.
_HEREDOC = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\(\(.*?\)\)|<<<"""
    r"""|(?<!\S)\d*<<(?P<dash>-?)[ \t]*(?P<quote>["']|\\|)(?P<name>[^\s"'<>|&;()]+)["']?"""
)
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")


@dataclass(frozen=True)
class Heredoc:
    #: As it stands in the instruction, such as ``<<-'EOF'``.
    opening: str
    name: str
    #: Leading tabs are already gone if the opening asks for that.
    content: str
    expands: bool


@dataclass(frozen=True)
class Instruction:
    #: In upper case.
    keyword: str
    #: All that follows the keyword, with continued lines joined.
    arguments: str
    heredocs: tuple[Heredoc, ...] = ()
    #: The lines of the file that it takes up, counted from 0.
    lines: range = range(0)


@dataclass(frozen=True)
class Stage:
    #: In lower case. A stage with no name goes by its number.
    name: str
    #: What FROM names and its ``--platform``, with variables filled in.
    base: str
    platform: str | None
    #: The earlier stage that ``base`` names, if it is no image.
    parent: "Stage | None"
    #: Its FROM and all that follows.
    steps: list[Instruction] = field(default_factory=list)

    @property
    def root(self) -> "Stage":
        """The stage that starts from an image, and that this one goes back to."""
        return self.parent.root if self.parent else self

    def copied_from(self) -> list[str]:
        """The stages and images that its ``COPY --from`` steps name."""
        copies = (split_flags(step.arguments)[0] for step in self.steps if step.keyword == "COPY")
        return [value.strip("\"'") for flags in copies for name, value in flags if name == "from"]


def parse(text: str) -> list[Instruction]:
    continued = re.compile(re.escape(escape_character(text)) + r"[ \t]*$")
    lines = enumerate(text.split("\n"))
    code = ((at, line) for at, line in lines if line.strip() and line.lstrip()[0] != "#")
    instructions = []
    for first, line in code:
        last, whole = first, ""
        while match := continued.search(line):
            whole += line[: match.start()]
            last, line = next(code, (last, ""))
        keyword, arguments, *_ = *(whole + line).strip().split(None, 1), "", ""
        heredocs = []
        if (
            keyword.upper() in ("RUN", "COPY", "ADD")
            and json_form(split_flags(arguments)[1]) is None
        ):
            for opening in _HEREDOC.finditer(arguments):
                if opening["name"]:
                    last, heredoc = _read_heredoc(opening, lines, first)
                    heredocs.append(heredoc)
        span = range(first, last + 1)
        instructions.append(Instruction(keyword.upper(), arguments, tuple(heredocs), span))
    return instructions


def split_stages(
    steps: list[Instruction], arguments: Mapping[str, str], automatic: Mapping[str, str]
) -> list[Stage]:
    """An ARG's default before any FROM wins over ``automatic``, and ``arguments`` over both."""
    known = {**automatic, **arguments}
    stages: list[Stage] = []
    for step in steps:
        if step.keyword == "FROM":
            flags, rest = split_flags(step.arguments)
            base, *alias = rest.split() or [""]
            base, platform = _fill(base, known), _fill(dict(flags).get("platform", ""), known)
            parent = next((stage for stage in stages if stage.name == base.lower()), None)
            name = alias[-1].lower() if alias else str(len(stages))
            stages.append(Stage(name, base, platform or None, parent))
        if stages:
            stages[-1].steps.append(step)
        elif step.keyword == "ARG":
            for name, default in declared_arguments(step).items():
                if default is not None and name not in arguments:
                    known[name] = _fill(default, known)
    return stages


def needed_stages(stages: list[Stage], target: str | None) -> list[Stage]:
    """Those that BuildKit would build: the target or else the last, and all that it draws on."""
    wanted = {target.lower()} if target else {stage.name for stage in stages[-1:]}
    needed = []
    for number, stage in reversed(list(enumerate(stages))):
        # A name that is still a variable might stand for any stage.
        if wanted & {stage.name, str(number)} or any("$" in name for name in wanted):
            needed.append(stage)
            wanted |= {name.lower() for name in (stage.base, *stage.copied_from())}
    return needed[::-1]


def declared_arguments(step: Instruction) -> dict[str, str | None]:
    """The names in an ARG, each with its default."""
    parts = (word.partition("=") for word in _WORD.findall(step.arguments))
    return {name: default if equals else None for name, equals, default in parts}


def _fill(word: str, variables: Mapping[str, str]) -> str:
    return expand(re.sub("[\"']", "", word), variables, compose=True)


def escape_character(text: str) -> str:
    return "`" if _ESCAPE.match(text) else "\\"


def split_flags(arguments: str) -> tuple[list[tuple[str, str]], str]:
    flags = []
    while match := _FLAG.match(arguments):
        flags.append((match[1].lower(), match[2] or ""))
        arguments = arguments[match.end() :]
    return flags, arguments


def json_form(arguments: str) -> list[str] | None:
    try:
        words = json.loads(arguments) if arguments.startswith("[") else None
    except (ValueError, RecursionError):
        return None
    return [str(word) for word in words] if words else None


def _read_heredoc(
    opening: re.Match[str], lines: Iterator[tuple[int, str]], start: int
) -> tuple[int, Heredoc]:
    body: list[str] = []
    for at, line in lines:
        line = line.lstrip("\t") if opening["dash"] else line
        if line == opening["name"]:
            return at, Heredoc(opening[0], line, "".join(body), expands=not opening["quote"])
        body.append(line + "\n")
    raise JurorError(
        f"Dockerfile, line {start + 1}: the heredoc never ends. "
        f"Close it with a line that holds only {opening['name']}."
    )
