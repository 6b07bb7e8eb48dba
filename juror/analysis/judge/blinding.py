"""Turn a trial's accesses into cases that do not give away how the skill was laid out."""

from functools import cached_property

from juror.analysis.access.detect import injected_skill
from juror.analysis.access.model import Access, AccessKind
from juror.analysis.access.output import CallOutput
from juror.analysis.catalog import Resource
from juror.analysis.judge.aliases import Aliases
from juror.analysis.judge.cases import Case, CaseStep, Lead
from juror.analysis.trial import ParsedTrial
from juror.trajectories.timeline import Call, Turn, strings_in

_RESULT_LENGTH = 2000
_OUTPUT_LENGTH = 8000
_TASK_LENGTH = 6000
_STEPS_BEFORE = 2


class BlindedTrial:
    """A trial as a judge may see it."""

    def __init__(self, trial: ParsedTrial) -> None:
        self._trial = trial
        done = [access for access in trial.accesses if access.succeeded]
        accessed = {access.resource for access in done}
        calls = (call for turn in trial.turns for call in turn.calls)
        self.aliases = Aliases(
            [*(trial.catalog.resources.values() if trial.catalog else ()), *accessed],
            accessed=accessed,
            imported={a.resource for a in done if a.kind is AccessKind.IMPORT and a.turn},
            commands=[trial.task, *(text for call in calls for text in strings_in(call.arguments))],
        )
        self._of_call: dict[Call | None, list[Access]] = {}
        #: The step at which the agent first chose each file, in order.
        self._first_opened: dict[Resource, int] = {}
        for access in done:
            self._of_call.setdefault(access.call, []).append(access)
            if access.turn and not access.wholesale:
                self._first_opened.setdefault(access.resource, access.turn.number)

    def case(self, access: Access) -> tuple[Case, list[str | None]]:
        """The case for an assessable access, and the source section of each part of its content."""
        assert access.turn is not None
        parts, number = self._parts(access), access.turn.number
        earlier = [step for step in self._steps if step.step <= number][-_STEPS_BEFORE - 1 :]
        case = Case(
            task=self._task,
            resource=self.aliases.of(access.resource),
            kind=access.kind,
            handed=access.handed,
            step=number,
            failed=access.call is not None and CallOutput.of(access.call).failed,
            content=[self.aliases.hide(text, [access.resource]) for text in parts.values()],
            led_to=self._led_to(access, number, only_navigation=not parts),
            steps=[
                *(s.model_copy(update={"agent": clip(s.agent, _RESULT_LENGTH)}) for s in earlier),
                *(step for step in self._steps if step.step > number),
            ],
        )
        return case, list(parts)

    def _shown_lines(self, access: Access) -> dict[int, str]:
        """The lines of its file that an access showed. Empty if juror has no copy to tell by."""
        catalog = self._trial.catalog
        file = catalog.lines(access.resource) if catalog and _is_reading(access) else None
        return {number: file[number] for number in sorted(access.lines)} if file else {}

    def _parts(self, access: Access) -> dict[str | None, str]:
        catalog, lines = self._trial.catalog, self._shown_lines(access)
        if not (catalog and lines):
            return {None: access.text if _is_reading(access) else clip(access.text, _OUTPUT_LENGTH)}
        # Lines that are no part of the source are navigation, which only some layouts have.
        sections = catalog.line_sections.get(access.resource)
        parts: dict[str | None, list[str]] = {}
        for number, line in lines.items():
            if sections is None or number in sections:
                parts.setdefault(sections[number] if sections else None, []).append(line)
        return {section: "\n".join(lines).strip() for section, lines in parts.items()}

    def _led_to(self, access: Access, step: int, *, only_navigation: bool) -> list[Lead]:
        """The files that the shown text names, navigation included, and that were opened next."""
        if not _is_reading(access):
            return []
        shown = "\n".join(self._shown_lines(access).values()) or access.text
        named = self.aliases.files_in(self.aliases.hide(shown, [access.resource]))
        return [
            Lead(resource=self.aliases.of(file), step=opened)
            for file, opened in self._first_opened.items()
            if opened > step
            # Navigation may also point to a whole folder.
            and (file in named or (only_navigation and file.skill == access.resource.skill))
        ]

    @cached_property
    def _task(self) -> str:
        return self.aliases.hide(clip(self._trial.task, _TASK_LENGTH))

    @cached_property
    def _steps(self) -> list[CaseStep]:
        opening = next((turn.number for turn in self._trial.turns if turn.by_agent), 1)
        turns = self._trial.turns[opening - 1 :]
        return [self._step(t) for t in turns if t.source != "system" and not injected_skill(t)]

    def _step(self, turn: Turn) -> CaseStep:
        hide = self.aliases.hide
        if not turn.by_agent:
            return CaseStep(step=turn.number, result=hide(clip(turn.text, _RESULT_LENGTH)))
        reached = [[a.resource for a in self._of_call.get(call, ())] for call in turn.calls]
        actions = [
            f"{call.tool}: " + hide("\n".join(strings_in(call.arguments)), files)
            for call, files in zip(turn.calls, reached, strict=True)
        ]
        words = hide(turn.text, [file for files in reached for file in files])
        return CaseStep(
            step=turn.number,
            agent="\n".join(filter(None, [words, *actions])),
            result="\n".join(map(self._result, turn.calls, actions)),
        )

    def _result(self, call: Call, action: str) -> str:
        """A call's output, with a mark in place of the text of skill files.

        A mark also names each file that the call reached without naming it, as by a glob.
        """
        catalog, output = self._trial.catalog, CallOutput.of(call)
        accesses = self._of_call.get(call, [])
        shown = [access.resource for access in accesses if access.lines] if catalog else []
        texts = [catalog.lines(file) or () for file in shown] if catalog else []
        lines = {line.strip() for text in texts for line in text}
        rest = output.without(lines) if lines else output.text
        named = self.aliases.files_in(action).union(shown)
        unnamed = [a.resource for a in accesses if not a.wholesale and a.resource not in named]
        marks = [
            f"[{what} {', '.join(map(self.aliases.of, dict.fromkeys(files)))}]"
            for what, files in (("text of", shown), ("reached", unnamed))
            if files
        ]
        hidden = self.aliases.hide(clip(rest, _RESULT_LENGTH), [a.resource for a in accesses])
        return "\n".join([*marks, hidden]).strip()


def _is_reading(access: Access) -> bool:
    return (
        access.kind in (AccessKind.ACTIVATE, AccessKind.READ, AccessKind.SEARCH)
        and not access.handed
    )


def clip(text: str, length: int) -> str:
    """Keep the start and the end."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[...]\n{text[len(text) - length // 2 :]}"
