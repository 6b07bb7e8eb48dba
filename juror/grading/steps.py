"""An agent's steps as a grader may see them, with nothing that tells which arm it was in."""

import json
import re
from collections.abc import Iterator

from juror.analysis.access.model import AccessKind
from juror.analysis.access.output import CallOutput
from juror.analysis.judge.blinding import clip
from juror.analysis.trial import ParsedTrial
from juror.trajectories.timeline import Call
from juror.trials.workspace import EvalWork

#: An expectation with one of these is about the use of a skill, so the grader must see that use.
_ABOUT_SKILLS = re.compile(r"(?i)\bskills?\b|\breferences?\b|\bscripts/|\w\.md\b")
_READS = (AccessKind.ACTIVATE, AccessKind.READ, AccessKind.SEARCH)
#: An output with this many lines of a skill's file shows that file, even if no read was seen.
_LINES_THAT_TELL = 3
_LONGEST_PART = 6000
_TOOLS_FOLDER = "/opt/tools"


def describe_steps(work: EvalWork, trial: ParsedTrial) -> tuple[str, str]:
    """The text, and what was cut from it. The system prompt and the reasoning are never in it."""
    statements = (each.text for each in work.task.expectations if each.check is None)
    blind = not any(map(_ABOUT_SKILLS.search, statements))
    parts = list(_parts(work, trial, blind=blind))
    text = "\n".join(clip(part, _LONGEST_PART) for part in parts)
    if blind:
        places = sorted((work.trajectory.extra or {}).get("skill_places", ()), key=len)[::-1]
        folders = [
            f"{p}/{skill}"
            for p in places
            for skill in (trial.catalog.skills if trial.catalog else ())
        ]
        for folder in (*folders, *places):
            text = text.replace(folder, _TOOLS_FOLDER)
    cut = any(len(part) > _LONGEST_PART for part in parts)
    return text or "The agent took no step.", "the middle of long steps" if cut else ""


def _parts(work: EvalWork, trial: ParsedTrial, *, blind: bool) -> Iterator[str]:
    follow_ups = list(work.task.follow_ups)
    began = False
    for turn in trial.turns:
        if not turn.by_agent:
            if began and follow_ups and follow_ups[0].strip() in turn.text:
                yield f"User: {follow_ups.pop(0)}"
            continue
        began = True
        calls = [shown for call in turn.calls if (shown := _call(call, trial, blind=blind))]
        # Words beside a hidden call are about that call.
        if turn.message and (calls or not turn.calls):
            yield f"{'Subagent' if turn.subagent else 'Agent'}: {turn.message}"
        for action, result in calls:
            yield from (f"Call: {action}", f"Result: {result}")


def _call(call: Call, trial: ParsedTrial, *, blind: bool) -> tuple[str, str] | None:
    """The call and its result; ``None`` if it only read a skill, and that is to be hidden."""
    output, catalog = CallOutput.of(call), trial.catalog
    reads = [each for each in trial.accesses if each.call is call and each.kind in _READS]
    read = {each.resource for each in reads}
    skill_lines: set[str] = set()
    for resource in catalog.resources.values() if catalog else ():
        lines = (catalog and catalog.lines(resource)) or ()
        if len(output.lines_of(lines)) >= (1 if resource in read else _LINES_THAT_TELL):
            skill_lines.update(line.strip() for line in lines)
    rest = output.without(skill_lines).strip() if skill_lines else output.text
    activates = call.tool.lower() == "skill"
    if blind and (activates or (reads and skill_lines and not rest)):
        return None
    if skill_lines and not blind:
        rest = f"[the text of a skill's file, left out]\n{rest}".strip()
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    return f"{call.tool} {arguments}", ("[failed] " if output.failed else "") + rest
