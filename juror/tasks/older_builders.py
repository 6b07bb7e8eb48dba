"""Rewrite a Dockerfile so that an older builder makes what a current BuildKit would."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from juror.errors import JurorError
from juror.tasks.dockerfile import (
    Instruction,
    Stage,
    declared_arguments,
    escape_character,
    json_form,
    needed_stages,
    parse,
    split_flags,
    split_stages,
)

_EXPANDED = re.compile(r'\\(.)|(\$(?![\w{])|["`])', re.DOTALL)
#: The flags of COPY that the classic builder knows.
_CLASSIC = frozenset({"from", "chown"})
_ADDED = ".juror-heredocs"
_LISTING = "/.juror-copied"
_SYNTAX = re.compile(r"#\s*syntax\s*=", re.IGNORECASE)
_ROOT = re.compile(r"((root|0)(:(root|0))?)?")
#: Makes the missing folders of ``$to``, and gives those alone to ``$user``.
_MAKE_WORKDIR = (
    'at=$to; new=; while [ ! -e "$at" ]; do new=$at; at=$(dirname "$at"); done; '
    '[ -n "$new" ] || exit 0; '
    'case $user in *:*) ;; *[!0-9]*) user=$user:$(id -g "$user") ;; *) user=$user:$user ;; esac; '
    'mkdir -p "$to" && chown -R "$user" "$new"'
)


class NeedsBuildKit(JurorError):
    def __init__(self, step: Instruction, flag: str) -> None:
        super().__init__(
            f"Dockerfile, line {step.lines.start + 1}: {step.keyword} {flag} needs BuildKit. "
            "Install Docker's buildx plugin, or build the image yourself and name it in "
            "environment.docker_image."
        )


class BaseImages:
    """What a rewrite asks about a stage's image. With no engine to ask, these are the answers."""

    def user(self, stage: Stage) -> str:
        return ""

    def has_shell(self, stage: Stage) -> bool:
        return True


@dataclass(frozen=True)
class BuildOptions:
    """All that decides a build, apart from its files."""

    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    #: The image's platform, and that of the engine that builds it.
    platform: str = "linux/amd64"
    engine_platform: str = "linux/amd64"
    bases: BaseImages = field(default_factory=BaseImages)

    def automatic_arguments(self) -> dict[str, str]:
        """Those that BuildKit sets for every build."""
        found = {"TARGETSTAGE": self.target or "default"}
        for side, platform in (("TARGET", self.platform), ("BUILD", self.engine_platform)):
            parts = zip(("OS", "ARCH", "VARIANT"), [*platform.split("/"), "", ""], strict=False)
            found |= {f"{side}PLATFORM": platform} | {side + name: part for name, part in parts}
        return found


@dataclass(frozen=True)
class Rewritten:
    text: str
    #: To be added to the build's context.
    files: dict[str, bytes] = field(default_factory=dict)
    #: The images that the build draws on.
    images: tuple[str, ...] = ()


def for_classic_builder(text: str, build: BuildOptions) -> Rewritten:
    steps, rewriter = parse(text), _Rewriter(escape_character(text), build, classic=True)
    automatic = {name: it for name, it in build.automatic_arguments().items() if name in text}
    stages = split_stages(steps, build.arguments, automatic)
    needed = needed_stages(stages, build.target)
    lines = text.split("\n")
    changes: dict[int, list[str]] = {}
    for stage in stages:
        if any(stage is it for it in needed):
            changes |= rewriter.rewrite(stage, lines)
        else:
            # An empty stage in its place keeps the numbers of the others.
            changes |= {step.lines.start: [] for step in stage.steps}
            changes[stage.steps[0].lines.start] = ["FROM scratch"]
    changes |= _keep_automatic_values(steps, lines, automatic)
    for step in steps[:1]:
        own = changes.get(step.lines.start, _own(step, lines))
        changes[step.lines.start] = _defaults(automatic, automatic) + own
    own_names = {"scratch", *(stage.name for stage in stages), *map(str, range(len(stages)))}
    sources = {name for stage in needed for name in (stage.base, *stage.copied_from())}
    images = [name for name in sources if name.lower() not in own_names]
    return Rewritten(_apply(changes, steps, lines), rewriter.files, tuple(sorted(images)))


def for_early_buildkit(text: str, build: BuildOptions) -> Rewritten:
    """For engines before Docker 23, whose BuildKit lacks heredocs and ``COPY --link``."""
    steps, rewriter = parse(text), _Rewriter(escape_character(text), build, classic=False)
    lines = text.split("\n")
    changes: dict[int, list[str]] = {}
    for stage in split_stages(steps, build.arguments, build.automatic_arguments()):
        changes |= rewriter.rewrite(stage, lines)
    changes |= _keep_automatic_values(steps, lines, build.automatic_arguments())
    rewritten = _apply(changes, steps, lines).split("\n")
    # The line would fetch a parser that such an engine may be too old to run.
    header = steps[0].lines.start if steps else 0
    kept = [line for at, line in enumerate(rewritten) if at >= header or not _SYNTAX.match(line)]
    return Rewritten("\n".join(kept), rewriter.files)


def _keep_automatic_values(
    steps: list[Instruction], lines: list[str], automatic: Mapping[str, str]
) -> dict[int, list[str]]:
    """In older builders, a global ARG with no default clears an automatic argument."""
    changes = {}
    for step in takewhile(lambda step: step.keyword == "ARG", steps):
        cleared = [name for name, default in declared_arguments(step).items() if default is None]
        changes[step.lines.start] = _own(step, lines) + _defaults(automatic, cleared)
    return changes


def _defaults(values: Mapping[str, str], names: Iterable[str]) -> list[str]:
    return [f"ARG {name}={values[name]}" for name in names if name in values]


def _own(step: Instruction, lines: list[str]) -> list[str]:
    return lines[step.lines.start : step.lines.stop]


def _apply(changes: dict[int, list[str]], steps: list[Instruction], lines: list[str]) -> str:
    """``changes`` has the lines that stand in for an instruction, by the number of its first."""
    lines = list(lines)
    for step in reversed(steps):
        if step.lines.start in changes:
            lines[step.lines.start : step.lines.stop] = changes[step.lines.start]
    return "\n".join(lines)


@dataclass
class _Rewriter:
    escape: str
    build: BuildOptions
    classic: bool
    files: dict[str, bytes] = field(default_factory=dict)
    #: The USER that each stage has come to; ``None`` is its base image's.
    _users: dict[str, str | None] = field(default_factory=dict)
    _stage: Stage = field(init=False)

    def rewrite(self, stage: Stage, lines: list[str]) -> dict[int, list[str]]:
        """The lines that stand in for the instructions that cannot stay, by their first line."""
        self._stage = stage
        self._users[stage.name] = self._users.get(stage.parent.name) if stage.parent else None
        changes = {}
        for step in stage.steps:
            flags, rest = split_flags(step.arguments)
            is_copy, at = step.keyword in ("COPY", "ADD"), step.lines.start
            if step.keyword == "USER":
                self._users[stage.name] = rest
            elif step.keyword == "FROM" and self.classic:
                changes[at] = self._from(flags, rest) or _own(step, lines)
                changes[at] += _inherited_arguments(stage)
            elif step.keyword == "WORKDIR" and self.classic:
                changes[at] = [*self._make_workdir(rest), *_own(step, lines)]
            elif step.keyword == "RUN" and (flags or step.heredocs):
                changes[at] = self._run(step, flags, rest)
            elif is_copy and (step.heredocs or dict(flags).keys() - _CLASSIC):
                changes[at] = self._copy(step, flags, rest)
        return changes

    def _user(self) -> str:
        return self._users[self._stage.name] or self.build.bases.user(self._stage.root)

    def _from(self, flags: list[tuple[str, str]], rest: str) -> list[str] | None:
        """A platform that is the build's anyway could only make the builder pull again."""
        variable = any("$" in value for _, value in flags)
        return (
            [f"FROM {rest}"] if variable and self._stage.platform == self.build.platform else None
        )

    def _make_workdir(self, path: str) -> list[str]:
        """The classic builder gives a new WORKDIR to root, and BuildKit to the current user."""
        user = self._user()
        if _ROOT.fullmatch(user) or not self.build.bases.has_shell(self._stage.root):
            return []
        to, owner = (_EXPANDED.sub(_literal, word.strip("\"'")) for word in (path, user))
        script = f'to="{to}"; user="{owner}"; {_MAKE_WORKDIR}'
        return self._as_root(f"RUN {json.dumps(['/bin/sh', '-c', script])}")

    def _run(self, step: Instruction, flags: list[tuple[str, str]], command: str) -> list[str]:
        prepare, run = [], "RUN"
        for name, value in flags:
            options = dict(option.partition("=")[::2] for option in value.strip("\"'").split(","))
            if name != "network" and not self.classic:
                run += f" --{name}={value}"
            elif name == "mount" and options.get("type") in ("cache", "tmpfs"):
                target = options.get("target") or options.get("dst") or options.get("destination")
                prepare.append(f'RUN mkdir -p "{target}" 2>/dev/null || true')
            elif name != "network":
                raise NeedsBuildKit(step, f"--{name}={value}")
        if not step.heredocs:
            return [*prepare, f"{run} {command}"]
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
        return [*prepare, f"{run} {self._script(script)}"]

    def _copy(self, step: Instruction, flags: list[tuple[str, str]], paths: str) -> list[str]:
        for name, _ in flags:
            if self.classic and name not in {*_CLASSIC, "chmod", "link"}:
                raise NeedsBuildKit(step, f"--{name}")
        dropped = ("link", "chmod") if self.classic else ("link",)
        kept = "".join(f" --{name}={value}" for name, value in flags if name not in dropped)
        words = json_form(paths) or re.sub(r"(<<-?)[ \t]+", r"\1", paths).split()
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
        if self.classic and (mode := dict(flags).get("chmod")):
            # A second copy tells the new files from those that the target held before.
            lines.append(f"{step.keyword}{kept} {json.dumps([*sources, _LISTING + '/'])}")
            fixes.append(
                f'if [ -d "$to" ]; then cd "$to" && (cd {_LISTING} && find . ! -name . ! -type l'
                f' -print0) | xargs -0 -r chmod {mode}; else chmod {mode} "$to"; fi'
                f" && rm -rf {_LISTING}"
            )
        if fixes:
            lines += self._as_root("RUN " + self._script("\n".join([f'to="{target}"', *fixes])))
        return lines

    def _as_root(self, line: str) -> list[str]:
        user = self._user()
        return ["USER 0", line, f"USER {user}"] if user else [line]

    def _script(self, script: str) -> str:
        """A command in shell form, so that the image's SHELL applies, that holds a whole script.

        ``<`` is written as a code because newer engines would take ``<<`` for a heredoc again.
        """
        coded = script.replace("\\", "\\\\").replace("<", "\\0074").replace("\n", "\\n")
        pieces = re.findall(r"(?:\\0074|\\.|.){1,200}", coded)
        words = "".join(f" {self.escape}\n  {shlex.quote(piece)}" for piece in pieces)
        return f'eval "$(printf %b{words})"'


def _inherited_arguments(stage: Stage) -> list[str]:
    """Under BuildKit, a stage has the ARGs of the stage that it starts from."""
    if not stage.parent:
        return []
    own = [f"ARG {step.arguments}" for step in stage.parent.steps if step.keyword == "ARG"]
    return _inherited_arguments(stage.parent) + own


def _literal(match: re.Match[str]) -> str:
    """In a copied heredoc only variables are special, and a backslash quotes any character."""
    character = match[1] or match[2]
    return f"\\{character}" if character in '$`"\\' else character
