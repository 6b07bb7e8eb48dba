"""Give a synthetic run what real trials leave behind: trajectories, quotes and copies of skills.

The text is cut from Python's own library, so that it compresses as code and prose really do.
"""

import json
import random
import sysconfig
from collections import defaultdict
from functools import cache
from pathlib import Path

from sqlmodel import select

from juror.store.tables.analyses import SkillFile, StoredAccess
from juror.store.tables.runs import Attempt, Variant
from tests.support.studies import write_files

_SKILLS = "/root/.claude/skills"


@cache
def _corpus():
    library = Path(sysconfig.get_path("stdlib"))
    return "".join(path.read_text(errors="replace") for path in sorted(library.glob("*.py")))


def _text(rng, typical):
    """Most texts are short and a few are very long."""
    size = min(round(typical * rng.lognormvariate(0, 1.1)), 30_000)
    start = rng.randrange(len(_corpus()) - size)
    return _corpus()[start : start + size]


def step(number, message="", command=None, output=None, source="agent", **extra):
    """An ATIF step with at most one call, whose id is ``call-NUMBER``."""
    made = {"step_id": number, "source": source, "message": message}
    if command is not None:
        call = f"call-{number}"
        arguments = command if isinstance(command, dict) else {"command": command}
        result = {"source_call_id": call, "content": output, "extra": extra}
        made["tool_calls"] = [
            {"tool_call_id": call, "function_name": "shell", "arguments": arguments}
        ]
        made["observation"] = {"results": [result]}
    return made


def trajectory(steps, **more):
    return json.dumps({"agent": {"name": "made-up", "version": "1"}, "steps": steps} | more)


def furnish(store, *, steps=40, seed=0):
    """With 40 steps a trajectory has about 140 KB."""
    rng = random.Random(seed)
    with store.writing() as session:
        accesses, files = defaultdict(list), defaultdict(list)
        for access in session.exec(select(StoredAccess)):
            accesses[access.attempt_id].append(access)
        for file in session.exec(select(SkillFile)):
            files[file.task, file.condition].append(f"{file.skill}/{file.path}")
        for attempt in session.exec(select(Attempt)):
            attempt.artifacts = f"trials/{attempt.id}"
            made = _trajectory(rng, steps, accesses[attempt.id])
            write_files(store.folder / attempt.artifacts, {"trajectory.json": made})
        for variant in session.exec(select(Variant)):
            variant.path = f"bundles/{variant.task}-{variant.condition}"
            names = files[variant.task, variant.condition]
            write_files(store.folder / variant.path, _skill(variant.task, names))
    return store


def _trajectory(rng, length, accesses):
    commands = {number: _text(rng, 250) for number in range(2, length + 1)}
    for access in accesses:
        access.call_id = f"call-{access.step}"
        commands[access.step] = f"cat {_SKILLS}/{access.skill}/{access.path}"
        access.reason = "No later step depends on it."
    for access in accesses:
        if access.taken_up:
            access.cited_step = rng.randint(access.step + 1, length)
            access.quote = f"python {access.path} --strict --case {access.id}"
            access.reason = "The agent ran the check as the resource describes it."
            command = access.quote.replace(access.path, f"{_SKILLS}/{access.skill}/{access.path}")
            commands[access.cited_step] += f"\n{command}\n{_text(rng, 250)}"
    work = [step(n, _text(rng, 150), command, _text(rng, 1300)) for n, command in commands.items()]
    return trajectory([step(1, _text(rng, 1500), source="user"), *work])


def _skill(task, names):
    """The same 24 KB of prose in every condition, dealt out over its Markdown files."""
    start = random.Random(task).randrange(len(_corpus()) - 24_000)
    prose = [name for name in names if name.endswith(".md")]
    size = 24_000 // len(prose)
    parts = {name: _corpus()[start + size * at :][:size] for at, name in enumerate(prose)}
    return {name: parts.get(name, "print('checked')\n") for name in names}
