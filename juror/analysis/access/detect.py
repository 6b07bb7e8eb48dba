"""Go through a trajectory call by call, and say which skill files it reached."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from juror.analysis.access.content import ContentIndex
from juror.analysis.access.layout import Layout, base_directories
from juror.analysis.access.model import Access, AccessKind, TrajectoryAccesses
from juror.analysis.access.output import CallOutput, share_of
from juror.analysis.access.process import UNKNOWN, CommandState, Manner, Notes, TooLong, Touch
from juror.analysis.access.shell import run_shell
from juror.analysis.access.tools import follow_call, follow_tracebacks, lacks_arguments
from juror.analysis.access.windows import as_posix, is_windows_path
from juror.analysis.catalog import Catalog, Resource
from juror.trajectories.atif import Trajectory
from juror.trajectories.timeline import Call, Turn, strings_in

#: Tools whose shell keeps its working directory from one call to the next.
_LASTING_SHELLS = ("bash", "execute_bash", "bash_command", "terminal", "execute")
_CWD_RESET = re.compile(r"^Shell cwd was reset to (/.*)$", re.MULTILINE)
#: Claude Code shows only the start of a long output, and the model may read the rest from here.
_SAVED_OUTPUT = re.compile(r"Full output saved to: (/\S+)")
_MENTION = re.compile(r"\s*<skill>\s*<name>(.+?)</name>")
_SLASH_COMMAND = re.compile(r"(?:\s*|.*<command-name>)/([\w:-]+)(?:\s|<|$)", re.DOTALL)


def detect(
    trajectory: Trajectory, turns: Sequence[Turn], catalog: Catalog | None
) -> TrajectoryAccesses:
    """The accesses that a trajectory shows. ``turns`` is its timeline."""
    return _Detector(trajectory, turns, catalog).run()


def injected_skill(turn: Turn) -> str | None:
    """The folder or name of the skill whose body a harness put into this turn."""
    if turn.by_agent:
        return None
    mention = _MENTION.match(turn.text)
    first_line = turn.text.lstrip().partition("\n")[0]
    return next(base_directories(first_line), mention[1] if mention else None)


class _Detector:
    def __init__(
        self, trajectory: Trajectory, turns: Sequence[Turn], catalog: Catalog | None
    ) -> None:
        extra = trajectory.extra or {}
        places = extra.get("skill_places")
        self._layout = Layout(catalog, _strings(places) if catalog and places else None)
        self._turns = turns
        self._catalog = catalog
        self._slash_commands = trajectory.agent.name == "claude-code"
        self._workdir = str(extra.get("workdir") or f"/{UNKNOWN}")
        self._on_windows = is_windows_path(self._workdir)
        if self._on_windows:
            self._workdir = as_posix(self._workdir)
        user = re.match(r"(?:/home|(?:/[a-z])?/Users)/[^/]+", self._workdir)
        home = str(extra.get("home") or (user[0] if user else "/root"))
        self._env = {"HOME": home, **_strings(extra.get("env"))}
        self._cwd: dict[str | None, str] = {}
        self._written: dict[str, str] = {}
        self._account = TrajectoryAccesses([], [], set())
        #: For each skill, the places in the account of activations whose body has not arrived.
        self._awaiting_body: dict[str, deque[int]] = {}
        self._used_skills: set[str] = set()

    def run(self) -> TrajectoryAccesses:
        self._layout.learn(self._texts())
        for turn in self._turns:
            if not turn.by_agent:
                self._told(turn)
            for call in turn.calls:
                self._called(turn, call)
        return self._account

    def _texts(self) -> Iterator[str]:
        for turn in self._turns:
            if not turn.by_agent:
                yield turn.text
            for call in turn.calls:
                if call.output and not call.failed:
                    yield call.output
                    yield from (text for text in strings_in(call.arguments) if "SKILL.md" in text)

    def _told(self, turn: Turn) -> None:
        """A skill's body arrives in a turn of its own, after a call or after ``/name``."""
        injected = injected_skill(turn)
        if injected:
            root = self._layout.resource(f"{injected}/SKILL.md") or self._layout.root_of(injected)
            root = root and self._layout.root_of(root.skill)
        else:
            asked = self._slash_commands and self._catalog and _SLASH_COMMAND.match(turn.text)
            root = self._layout.root_of(asked[1]) if asked else None
        if root is None:
            return
        accesses = self._account.accesses
        for skill in (root.skill, posixpath.basename(injected)) if injected else ():
            if waiting := self._awaiting_body.get(skill):
                at = waiting.popleft()
                accesses[at] = replace(accesses[at], text=turn.text)
                return
        self._add(self._activation(root, turn, None, turn.text if injected else ""))

    def _add(self, access: Access) -> None:
        accesses, skill = self._account.accesses, access.resource.skill
        if access.kind is AccessKind.ACTIVATE and access.succeeded and not access.text:
            self._awaiting_body.setdefault(skill, deque()).append(len(accesses))
        self._used_skills.add(skill)
        accesses.append(access)

    def _activation(self, root: Resource, turn: Turn, call: Call | None, text: str) -> Access:
        lines = frozenset(range(len(self._lines(root) or ())))
        return Access(
            root, AccessKind.ACTIVATE, turn=turn, call=call, lines=lines, shown=1.0, text=text
        )

    def _called(self, turn: Turn, call: Call) -> None:
        notes = Notes(self._layout, self._written, CallOutput.of(call), run_shell)
        notes.on_windows = self._on_windows
        process = CommandState(notes, self._cwd.get(turn.subagent, self._workdir), dict(self._env))
        with suppress(TooLong, RecursionError):
            follow_call(process, call)
        if not notes.touches and lacks_arguments(call):
            self._infer_from_output(process, call)
        if call.tool.lower() in _LASTING_SHELLS:
            reset = _CWD_RESET.search(notes.output.text)
            self._cwd[turn.subagent] = reset[1] if reset else process.cwd
        printed = [touch.path for touch in notes.touches if touch.manner is Manner.PRINTED]
        if len(printed) == 1 and (saved := _SAVED_OUTPUT.search(notes.output.text)):
            self._layout.duplicate(printed[0], saved[1])
        found: dict[tuple[Resource, AccessKind], Access] = {}
        for touch in dict.fromkeys(
            sorted(notes.touches, key=lambda touch: touch.manner is Manner.SWEPT)
        ):
            key = touch.resource, touch.kind
            if key in found and found[key].succeeded:
                continue
            if touch.manner is Manner.SWEPT and found:
                self._account.swept.add(touch.resource)
            elif access := self._settle(touch, turn, call, notes.output):
                found[key] = access
        for access in found.values():
            self._add(access)

    def _infer_from_output(self, process: CommandState, call: Call) -> None:
        if call.tool == "execute":
            follow_tracebacks(process)
        if self._contents and not process.notes.touches:
            kind = AccessKind.SEARCH if call.tool == "search" else AccessKind.READ
            for resource in self._contents.files_shown(process.output, self._used_skills):
                process.note(Touch(resource, "", kind))

    @cached_property
    def _contents(self) -> ContentIndex | None:
        return ContentIndex(self._catalog) if self._catalog else None

    def _settle(self, touch: Touch, turn: Turn, call: Call, output: CallOutput) -> Access | None:
        """Decide from a call's result what became of one reach for a file."""
        attempt = Access(touch.resource, touch.kind, succeeded=False, turn=turn, call=call)
        if touch.kind is AccessKind.ACTIVATE:
            failed = output.failed or output.missing
            return attempt if failed else self._activation(touch.resource, turn, call, "")
        file = self._lines(touch.resource)
        lines = (
            output.lines_of(file) if file and touch.manner is not Manner.WHOLESALE else frozenset()
        )
        shown = share_of(file, lines) if file else None
        access = replace(attempt, succeeded=True, lines=lines, shown=shown, text=output.text)
        handed = touch.manner is Manner.HANDED and touch.kind is AccessKind.READ and not lines
        access = replace(access, handed=handed, wholesale=touch.manner is Manner.WHOLESALE)
        if touch.manner is Manner.SWEPT and not lines:
            self._account.swept.add(touch.resource)
            return None
        if not lines and self._fails(touch, output):
            return attempt if touch.likely or output.refuses(touch.path) else None
        if not (lines or touch.likely or output.traces(touch.path)):
            self._account.doubtful.append(access)
            return None
        return access

    def _fails(self, touch: Touch, output: CallOutput) -> bool:
        if touch.manner is Manner.FAILED or (
            self._catalog and str(touch.resource) not in self._catalog.resources
        ):
            return True
        if touch.manner is Manner.WHOLE_CALL:
            return output.failed or output.missing
        has_text = any(self._lines(touch.resource) or ["?"])
        return output.refuses(touch.path) or (
            touch.manner is Manner.PRINTED and output.empty and has_text
        )

    def _lines(self, resource: Resource) -> Sequence[str] | None:
        return self._catalog.lines(resource) if self._catalog else None


def _strings(values: object) -> Mapping[str, str]:
    return (
        {str(key): str(value) for key, value in values.items()} if isinstance(values, dict) else {}
    )
