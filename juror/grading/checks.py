"""Run an eval's typed checks. No model is involved."""

import json
from collections.abc import Iterator
from itertools import islice

import regex
from wcmatch import glob

from juror.analysis.trial import ParsedTrial, loaded_skills
from juror.grading.contents import contents_of
from juror.outcomes import ErrorKind, Fault
from juror.tasks.evals.environment import OUTPUTS
from juror.tasks.evals.inputs import WORKDIR
from juror.tasks.expectations import Check, FileExists, SkillUsed, TextMatch, ToolOrder, ToolUsed
from juror.trials.workspace import EvalWork

_MATCH_SEC = 10
#: Checks name Claude Code's tools. These do the same jobs in the other agents.
_SAME_TOOL = {
    **dict.fromkeys(("shell", "exec_command", "shell_command"), "bash"),
    "read_file": "read",
    "write_file": "write",
    "edit_file": "edit",
    "task": "agent",
}


def run_check(check: Check, work: EvalWork, trial: ParsedTrial) -> tuple[bool, str]:
    """Whether it holds, and what was found."""
    try:
        match check:
            case TextMatch():
                return _text_match(check, work, trial)
            case FileExists():
                found = [name for name in work.made if _fits(name, check.path)]
                return bool(found) == check.exists, f"Written: {', '.join(found[:5]) or 'none'}."
            case ToolUsed():
                count = len(_calls(check, trial))
                return _within(count, check.least, check.most), f"Calls: {count}."
            case ToolOrder():
                first, then = (_calls(each, trial) for each in (check.before, check.after))
                if not (first and then):
                    return False, f"{(check.after if first else check.before).tool} was not called."
                return first[0] < then[0], f"They are calls {first[0]} and {then[0]}."
            case SkillUsed():
                used = _used(check, trial)
                return bool(used) == check.used, f"Used: {', '.join(used) or 'none'}."
    except TimeoutError:
        cause = f"a check's pattern took more than {_MATCH_SEC} s. Make it simpler"
        raise Fault(ErrorKind.GRADER, cause) from None


def _text_match(check: TextMatch, work: EvalWork, trial: ParsedTrial) -> tuple[bool, str]:
    texts = dict(_texts(check, work, trial))
    if check.target == "file" and not texts:
        return False, f"There is no file {check.path}."
    enough = (check.most or check.least) + 1
    found = [
        (where, match[0])
        for where, text in texts.items()
        for match in islice(regex.finditer(check.pattern, text or "", timeout=_MATCH_SEC), enough)
    ]
    unread = [where for where, text in texts.items() if text is None]
    holds = _within(len(found), check.least, check.most)
    if unread and (check.most is not None) == holds:
        raise Fault(ErrorKind.GRADER, f"{unread[0]} is too large to check")
    return holds, f'Found "{found[0][1][:200]}" in {found[0][0]}.' if found else "Not found."


def _texts(
    check: TextMatch, work: EvalWork, trial: ParsedTrial
) -> Iterator[tuple[str, str | None]]:
    """Each text to search, under its name; ``None`` for a file that was too large to read."""
    if check.target in ("work", "message"):
        yield "the answer", work.final_message
    if check.target == "work":
        yield from ((name, contents_of(name, data).plain_text) for name, data in work.made.items())
    elif check.target == "file":
        for name, data in work.after.items():
            if _fits(name, check.path):
                yield name, contents_of(name, data).plain_text
    elif check.target == "file_names":
        yield "the list of files", "\n".join(work.made)
    elif check.target == "steps":
        records: list[object] = []
        for turn in (turn for turn in trial.turns if turn.by_agent):
            records.append({"text": turn.message})
            records += (
                {"name": c.tool, "input": c.arguments, "output": c.output} for c in turn.calls
            )
        yield "the trace", "\n".join(map(_json, records))


def _fits(name: str, pattern: str) -> bool:
    """A path may be given from the working directory or from ``outputs/``."""
    pattern = pattern.removeprefix(f"{WORKDIR}/").removeprefix("./")
    names = (name, name.removeprefix(f"{OUTPUTS}/"))
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE
    return pattern in names or any(glob.globmatch(each, pattern, flags=flags) for each in names)


def _calls(check: ToolUsed, trial: ParsedTrial) -> list[int]:
    """The places of the fitting calls among all calls, from 1."""
    calls = (call for turn in trial.turns for call in turn.calls)
    return [
        number
        for number, call in enumerate(calls, 1)
        if _is_tool(call.tool, check.tool)
        and regex.search(check.arguments, _json(call.arguments), timeout=_MATCH_SEC)
    ]


def _is_tool(called: str, wanted: str) -> bool:
    """An MCP server's tool may be named with its server or without."""
    called, wanted = (_SAME_TOOL.get(each.lower(), each.lower()) for each in (called, wanted))
    if called.startswith("mcp__") != wanted.startswith("mcp__"):
        called, wanted = (each.rpartition("__")[2] for each in (called, wanted))
    return called == wanted


def _used(check: SkillUsed, trial: ParsedTrial) -> list[str]:
    """A plugin's check may look for ``plugin:skill``, or for the JSON of Claude Code's call."""
    wanted = regex.sub(r"^[\w-]+:(?=[\w-]+$)", "", check.name)
    if check.file:
        ending = f"/{check.file.removeprefix('./')}"
        reached = (each for each in trial.accesses if each.succeeded and not each.wholesale)
        return sorted({str(e.resource) for e in reached if f"/{e.resource}".endswith(ending)})
    return [
        skill
        for skill in loaded_skills(trial)
        if any(
            regex.search(wanted, each, timeout=_MATCH_SEC)
            for each in (skill, _json({"skill": skill}))
        )
    ]


def _within(count: int, least: int, most: int | None) -> bool:
    return least <= count and (most is None or count <= most)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
