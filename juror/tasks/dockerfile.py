"""Read a Dockerfile, and rewrite BuildKit's syntax for the classic builder, docker-py's."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from juror.errors import JurorError

_ESCAPE = re.compile(r"\A(?:#\s*\w+\s*=.*\n)*?#\s*escape\s*=\s*(`)", re.IGNORECASE)
_FLAG = re.compile(r"""--([\w-]+)(?:=((?:"[^"]*"|'[^']*'|\S)*))?\s+""")
#: A heredoc's opening, after the things in which ``<<`` means something else.
_HEREDOC = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\(\(.*?\)\)|<<<"""
    r"""|(?<!\S)\d*<<(?P<dash>-?)[ \t]*(?P<quote>["']|\\|)(?P<name>[^\s"'<>|&;()]+)["']?"""
)
_EXPANDED = re.compile(r'\\(.)|(\$(?![\w{])|["`])', re.DOTALL)
#: The flags of COPY that the classic builder knows.
_CLASSIC = frozenset({"from", "chown"})
_ADDED = ".juror-heredocs"
_LISTING = "/.juror-copied"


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


def parse(text: str) -> list[Instruction]:
    continued = re.compile(re.escape(_escape(text)) + r"[ \t]*$")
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
        if keyword.upper() in ("RUN", "COPY", "ADD") and _json_form(_flags(arguments)[1]) is None:
            for opening in _HEREDOC.finditer(arguments):
                if opening["name"]:
                    last, heredoc = _read_heredoc(opening, lines, first)
                    heredocs.append(heredoc)
        span = range(first, last + 1)
        instructions.append(Instruction(keyword.upper(), arguments, tuple(heredocs), span))
    return instructions


def for_classic_builder(text: str) -> tuple[str, dict[str, bytes]]:
    """A Dockerfile that builds the same image, and the files to add to its context."""
    rewriter = _Rewriter(_escape(text))
    lines = text.split("\n")
    changes = [(step.lines, rewriter.rewrite(step)) for step in parse(text)]
    for span, replacement in reversed(changes):
        if replacement is not None:
            lines[span.start : span.stop] = replacement
    return "\n".join(lines), rewriter.files


@dataclass
class _Rewriter:
    escape: str
    files: dict[str, bytes] = field(default_factory=dict)
    #: The USER that each stage has come to; ``None`` is its base image's.
    _users: dict[str, str | None] = field(default_factory=dict)
    _stage: str = ""

    def rewrite(self, step: Instruction) -> list[str] | None:
        """The lines that stand in for an instruction, or ``None`` if it can stay."""
        flags, rest = _flags(step.arguments)
        if step.keyword == "FROM":
            words = rest.lower().split() or [""]
            self._stage = words[-1] if len(words) > 1 else ""
            self._users[self._stage] = self._users.get(words[0])
            if any(re.search(r"\$\{?(BUILD|TARGET)PLATFORM", value) for _, value in flags):
                return [f"FROM {rest}"]
        elif step.keyword == "USER":
            self._users[self._stage] = rest
        elif step.keyword == "RUN" and (flags or step.heredocs):
            return self._run(step, flags, rest)
        elif step.keyword in ("COPY", "ADD") and (step.heredocs or dict(flags).keys() - _CLASSIC):
            return self._copy(step, flags, rest)
        return None

    def _run(self, step: Instruction, flags: list[tuple[str, str]], command: str) -> list[str]:
        prepare = []
        for name, value in flags:
            options = dict(option.partition("=")[::2] for option in value.strip("\"'").split(","))
            if name == "mount" and options.get("type") in ("cache", "tmpfs"):
                target = options.get("target") or options.get("dst") or options.get("destination")
                prepare.append(f'RUN mkdir -p "{target}" 2>/dev/null || true')
            elif name != "network":
                raise _needs_buildkit(step, f"--{name}={value}")
        if not step.heredocs:
            return [*prepare, f"RUN {command}"]
        first = step.heredocs[0]
        if command != first.opening:
            script = command + "".join(f"\n{doc.content}{doc.name}" for doc in step.heredocs)
        elif first.content.startswith("#!"):
            script = (
                f'f=$(mktemp) && printf %s {shlex.quote(first.content)} >"$f" && chmod +x "$f"'
                ' && "$f"; status=$?; rm -f "$f"; exit $status'
            )
        else:
            script = first.content
        return [*prepare, self._script(script)]

    def _copy(self, step: Instruction, flags: list[tuple[str, str]], paths: str) -> list[str]:
        for name, _ in flags:
            if name not in {*_CLASSIC, "chmod", "link"}:
                raise _needs_buildkit(step, f"--{name}")
        kept = "".join(f" --{name}={value}" for name, value in flags if name in _CLASSIC)
        words = _json_form(paths) or re.sub(r"(<<-?)[ \t]+", r"\1", paths).split()
        *sources, target = words or [""]
        fixes = []
        for doc in step.heredocs:
            added = f"{_ADDED}/{len(self.files)}/{doc.name}"
            self.files[added] = doc.content.encode()
            opening = "".join(doc.opening.split())
            sources = [added if source == opening else source for source in sources]
            if doc.expands and re.search(r"[$\\]", doc.content):
                fixes.append(f'f=$to; [ -d "$to" ] && f=$to/{shlex.quote(doc.name)}')
                fixes.append(f'printf %s "{_EXPANDED.sub(_literal, doc.content)}" >"$f" || exit')
        lines = [f"{step.keyword}{kept} {json.dumps([*sources, target])}"]
        if mode := dict(flags).get("chmod"):
            # A second copy tells the new files from those that the target held before.
            lines.append(f"{step.keyword}{kept} {json.dumps([*sources, _LISTING + '/'])}")
            fixes.append(
                f'if [ -d "$to" ]; then cd "$to" && (cd {_LISTING} && find . ! -name . ! -type l'
                f' -print0) | xargs -0 -r chmod {mode}; else chmod {mode} "$to"; fi'
                f" && rm -rf {_LISTING}"
            )
        return [*lines, *self._as_root("\n".join([f'to="{target}"', *fixes]))] if fixes else lines

    def _as_root(self, script: str) -> list[str]:
        user = self._users.get(self._stage)
        return ["USER 0", self._script(script), f"USER {user}"] if user else [self._script(script)]

    def _script(self, script: str) -> str:
        """A RUN in shell form, so that the image's SHELL applies, that holds a whole script.

        ``<`` is written as a code because newer engines would take ``<<`` for a heredoc again.
        """
        coded = script.replace("\\", "\\\\").replace("<", "\\0074").replace("\n", "\\n")
        pieces = re.findall(r"(?:\\0074|\\.|.){1,200}", coded)
        words = "".join(f" {self.escape}\n  {shlex.quote(piece)}" for piece in pieces)
        return f'RUN eval "$(printf %b{words})"'


def _escape(text: str) -> str:
    return "`" if _ESCAPE.match(text) else "\\"


def _flags(arguments: str) -> tuple[list[tuple[str, str]], str]:
    flags = []
    while match := _FLAG.match(arguments):
        flags.append((match[1].lower(), match[2] or ""))
        arguments = arguments[match.end() :]
    return flags, arguments


def _json_form(arguments: str) -> list[str] | None:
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


def _literal(match: re.Match[str]) -> str:
    """In a copied heredoc only variables are special, and a backslash quotes any character."""
    character = match[1] or match[2]
    return f"\\{character}" if character in '$`"\\' else character


def _needs_buildkit(step: Instruction, flag: str) -> JurorError:
    return JurorError(
        f"Dockerfile, line {step.lines.start + 1}: {step.keyword} {flag} needs BuildKit. Do "
        "without it, or build the image yourself and name it in environment.docker_image."
    )
