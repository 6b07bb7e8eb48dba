"""Turn a trial's accesses into cases that do not give away how the skill was laid out."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from juror.trajectories.access.detect import injected_skill
from juror.trajectories.access.model import Access, Kind
from juror.trajectories.access.output import Output
from juror.trajectories.catalog import Resource
from juror.trajectories.timeline import Call, Turn, strings_in
from juror.trajectories.trial import Trial
from juror.trajectories.uptake.cases import Case, CaseStep

NEUTRAL_NAME = re.compile(r"resource-\d+(?:\.\w+)?")
_PATH = re.compile(r"(?<![\w@+.~$/{}*-])(?:[\w@+~${}*-]*+[./][\w@+.~$/{}*-]*|references$)", re.M)
_LAYOUT_FOLDER = re.compile(r"(?:^|/)references?(?:/|$)|(?:^|/)skill\.md$", re.IGNORECASE)
_RESULT_LENGTH = 2000
_OUTPUT_LENGTH = 8000
_TASK_LENGTH = 6000
_STEPS_BEFORE = 2


class Names:
    """Neutral names for skill files. Their order says nothing, and prose has no extension."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        shuffled = sorted(set(resources), key=lambda r: hashlib.sha256(ascii(r).encode()).digest())
        self._names: dict[Resource, str] = {}
        self._by_file_name: dict[str, list[Resource]] = {}
        for number, resource in enumerate(shuffled, start=1):
            suffix = re.search(r"\.(?!md$|markdown$|txt$|rst$)\w+$", resource.path.lower())
            self._names[resource] = f"resource-{number}{suffix[0] if suffix else ''}"
            self._by_file_name.setdefault(posixpath.basename(resource.path), []).append(resource)

    def of(self, resource: Resource) -> str:
        return self._names[resource]

    def hide(self, text: str) -> str:
        return _PATH.sub(lambda found: self._hidden(found[0]), text)

    def restore(self, text: str) -> str:
        paths = {name: resource.path for resource, name in self._names.items()}
        return NEUTRAL_NAME.sub(lambda found: paths.get(found[0], found[0]), text)

    def _hidden(self, word: str) -> str:
        path = word.rstrip(".")
        tail = "/" + re.sub(r"^(\.\.?/|\$\{?\w+\}?/)+", "", path)
        candidates = self._by_file_name.get(posixpath.basename(path), ())
        exact = [r for r in candidates if tail.endswith(f"/{r}") or f"/{r}".endswith(tail)]
        loose = [r for r in candidates if "/" in r.path and tail.endswith(f"/{r.path}")]
        if len(fitting := exact or loose) == 1:
            return self._names[fitting[0]] + word[len(path) :]
        return "resource" + word[len(path) :] if fitting or _LAYOUT_FOLDER.search(path) else word


class Docket:
    """The cases of one trial."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        known = trial.catalog.resources.values() if trial.catalog else ()
        self.names = Names([*known, *(access.resource for access in trial.accesses)])
        self._of_call: dict[Call | None, list[Access]] = {}
        for access in trial.accesses:
            self._of_call.setdefault(access.call, []).append(access)

    def case(self, access: Access) -> tuple[Case, list[str | None]]:
        """The case for an assessable access, and the source section of each part of its content."""
        assert access.turn is not None
        parts, number = self._parts(access), access.turn.number
        earlier = [step for step in self._steps if step.step <= number][-_STEPS_BEFORE - 1 :]
        case = Case(
            task=self._task,
            resource=self.names.of(access.resource),
            kind=access.kind,
            handed=access.handed,
            step=number,
            failed=access.call is not None and Output.of(access.call).failed,
            content=[self.names.hide(text) for text in parts.values()],
            steps=[
                *(s.model_copy(update={"agent": clip(s.agent, _RESULT_LENGTH)}) for s in earlier),
                *(step for step in self._steps if step.step > number),
            ],
        )
        return case, list(parts)

    def _parts(self, access: Access) -> dict[str | None, str]:
        catalog = self._trial.catalog
        file = catalog.lines(access.resource) if catalog else None
        is_reading = access.kind in (Kind.ACTIVATE, Kind.READ, Kind.SEARCH) and not access.handed
        if not (catalog and file and access.lines and is_reading):
            return {None: access.text if is_reading else clip(access.text, _OUTPUT_LENGTH)}
        # Lines that are no part of the source are navigation, which only some layouts have.
        sections = catalog.line_sections.get(access.resource)
        parts: dict[str | None, list[str]] = {}
        for number in sorted(access.lines):
            if sections is None or number in sections:
                parts.setdefault(sections[number] if sections else None, []).append(file[number])
        return {section: "\n".join(lines).strip() for section, lines in parts.items()}

    @cached_property
    def _opening(self) -> int:
        return next((turn.number for turn in self._trial.turns if turn.by_agent), 1)

    @cached_property
    def _task(self) -> str:
        return self.names.hide(clip(self._trial.task, _TASK_LENGTH))

    @cached_property
    def _steps(self) -> list[CaseStep]:
        turns = self._trial.turns[self._opening - 1 :]
        return [self._step(t) for t in turns if t.source != "system" and not injected_skill(t)]

    def _step(self, turn: Turn) -> CaseStep:
        if not turn.by_agent:
            return CaseStep(
                step=turn.number, result=self.names.hide(clip(turn.text, _RESULT_LENGTH))
            )
        actions = [f"{call.tool}: " + "\n".join(strings_in(call.arguments)) for call in turn.calls]
        return CaseStep(
            step=turn.number,
            agent=self.names.hide("\n".join(filter(None, [turn.text, *actions]))),
            result="\n".join(self.names.hide(self._result(call)) for call in turn.calls),
        )

    def _result(self, call: Call) -> str:
        """A call's output, with a mark in place of the text of skill files."""
        catalog, output = self._trial.catalog, Output.of(call)
        showing = [access for access in self._of_call.get(call, ()) if access.lines]
        if not (catalog and showing):
            return clip(output.text, _RESULT_LENGTH)
        files = [catalog.lines(access.resource) or () for access in showing]
        rest = output.without({line.strip() for file in files for line in file})
        return f"[text from the skill]\n{clip(rest, _RESULT_LENGTH)}".strip()


def clip(text: str, length: int) -> str:
    """Keep the start and the end."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[...]\n{text[len(text) - length // 2 :]}"
