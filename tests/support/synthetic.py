"""Fill a database with a made-up run. No agent ran, and no trial has artifacts."""

import random
from pathlib import Path

from sqlalchemy import func, insert, select

from juror import __version__
from juror.analysis.measures.base import share
from juror.outcomes import Outcome
from juror.store.database import Store
from juror.store.tables.analyses import Analysis, SkillFile, StoredAccess, TrialAnalysis
from juror.store.tables.runs import Attempt, Run, RunTask, Variant

_LIFTS = {"none": -0.2, "flat": 0.0, "pd": 0.1}
_REFERENCES = ["references/formats.md", "references/checks.md", "references/errors.md"]


def new_run(store, run_id, conditions, **fields):
    fields = {"status": "complete", "suite": "made-up", "uses_model": True} | fields
    with store.writing() as session:
        session.add(
            Run(id=run_id, juror_version=__version__, conditions=list(conditions), **fields)
        )


def add_trials(store, run_id, trials):
    """Store trials given as the fields of ``Attempt``; the outcome follows from the reward."""
    with store.writing() as session:
        for trial in trials:
            session.add(Attempt(run_id=run_id, outcome=Outcome.of(trial["reward"]), **trial))


def marked_run(marks, path="runs/juror.db", run_id="marked", **fields):
    """A run from ``{condition: {task: "10E."}}``: a pass, a failure, an error and no trial."""
    store = Store(Path(path), create=True)
    new_run(store, run_id, marks, **fields)
    add_trials(
        store,
        run_id,
        [
            {"task": task, "condition": condition, "repeat": repeat}
            | ({"reward": None, "error_kind": "provider"} if mark == "E" else {"reward": int(mark)})
            for condition, tasks in marks.items()
            for task, results in tasks.items()
            for repeat, mark in enumerate(results, 1)
            if mark != "."
        ],
    )
    return store


def synthetic_run(
    path="runs/juror.db",
    *,
    run_id="synthetic",
    tasks=12,
    repeats=5,
    lifts=_LIFTS,
    error_rate=0.02,
    judge="heuristic",
    seed=0,
    **fields,
):
    """A seeded run with all four dimensions. ``lifts`` adds to each condition's chance to pass.

    ``judge=None`` leaves it unanalysed, and ``fields`` are those of ``Run``. Returns the store.
    """
    store, rng = Store(Path(path), create=True), random.Random(seed)
    new_run(
        store,
        run_id,
        lifts,
        **{"agent": "builtin", "model": "made-up", "repeats": repeats} | fields,
    )
    with store.writing() as session:
        attempt, analysis = (
            session.scalar(select(func.max(t.id))) or 0 for t in (Attempt, Analysis)
        )
        analysis += 1
        rows = {
            t: []
            for t in (RunTask, Variant, Attempt, Analysis, SkillFile, TrialAnalysis, StoredAccess)
        }
        rows[Analysis].append({"id": analysis, "run_id": run_id, "judge": judge, "created_at": ""})
        for number in range(tasks):
            task, skill = f"task-{number:03}", f"skill-{number:03}"
            chance, size = (
                rng.choice([0, 0, rng.random(), rng.random(), 1]),
                rng.lognormvariate(0, 0.6),
            )
            rows[RunTask].append(_task(rng, run_id, task))
            for condition, lift in lifts.items():
                where, files = {"task": task, "condition": condition}, _files(condition)
                if files:
                    rows[Variant].append(
                        where | {"run_id": run_id, "preserved": True, "findings": [], "notes": []}
                    )
                rows[SkillFile] += [
                    where | {"analysis_id": analysis, "skill": skill, "path": file, "role": role}
                    for file, role in files.items()
                ]
                for repeat in range(1, repeats + 1):
                    attempt += 1
                    reward = (
                        None if rng.random() < error_rate else float(rng.random() < chance + lift)
                    )
                    rows[Attempt].append(
                        where
                        | {"id": attempt, "run_id": run_id, "repeat": repeat}
                        | _result(rng, reward, size)
                    )
                    key = {"analysis_id": analysis, "attempt_id": attempt}
                    accesses = _accesses(rng, skill, files)
                    rows[StoredAccess] += [key | access for access in accesses]
                    rows[TrialAnalysis].append(key | _measures(rng, accesses, files))
        for table, values in list(rows.items())[: None if judge else 3]:
            if values:
                session.connection().execute(insert(table), values)
    return store


def _task(rng, run_id, task):
    return {
        "run_id": run_id,
        "task": task,
        "category": rng.choice(["data", "documents", "science"]),
        "difficulty": rng.choice(["easy", "medium", "hard"]),
        "tags": rng.sample(["csv", "pdf", "python", "shell"], 2),
        "limits": {},
        "notes": [],
    }


def _files(condition):
    if condition == "none":
        return {}
    references = dict.fromkeys(_REFERENCES if condition == "pd" else [], "reference")
    return {"SKILL.md": "root", **references, "scripts/check.py": "helper"}


def _result(rng, reward, size):
    tokens = round(40_000 * size * rng.lognormvariate(0, 0.4))
    return {
        "outcome": Outcome.of(reward),
        "reward": reward,
        "error_kind": "provider" if reward is None else None,
        "timed_out": False,
        "flags": [],
        "tokens_in": tokens,
        "tokens_out": tokens // 20,
        "cost_usd": tokens / 100_000,
        "seconds": tokens / 150,
        "total_seconds": tokens / 150 + 30,
    }


def _accesses(rng, skill, files):
    accesses = []
    for file, role in files.items():
        if role == "root" or rng.random() < 0.5:
            used = rng.random() < 0.75
            accesses.append(
                {
                    "step": 2 if role == "root" else rng.randint(3, 19),
                    "skill": skill,
                    "path": file,
                    "kind": "execute" if role == "helper" else "read",
                    "succeeded": True,
                    "witness": "both",
                    "shown": float(role != "helper"),
                    "assessable": True,
                    "verdict": "implementation" if used else "unused",
                    "taken_up": used,
                }
            )
    return accesses


def _measures(rng, accesses, files):
    used = sum(access["taken_up"] for access in accesses)
    steps = {access["step"] for access in accesses}
    early, middle, late = (sum((step - 2) // 6 == third for step in steps) for third in range(3))
    references = {file for file, role in files.items() if role == "reference"}
    unopened = len(references - {access["path"] for access in accesses})
    seen = 12 - 3 * unopened
    sections_used = rng.randint(1, min(seen, 6)) if files else None
    measures = {
        "resources_touched": len(accesses),
        "root_first": 1 if accesses else None,
        "skill_step_share": len(steps) / 18,
        "early_share": share(early, len(steps)),
        "middle_share": share(middle, len(steps)),
        "late_share": share(late, len(steps)),
        "uptake_events": used,
        "uptake_rate": share(used, len(accesses)),
        "opened_unused": len(accesses) - used,
        "references_unopened": unopened,
        "sections_seen_share": seen / 12 if files else None,
        "sections_used_share": share(sections_used, 12),
    }
    counts = {"accesses": len(accesses), "assessable": len(accesses), "unjudged": 0}
    return {"witnesses": "both", "measures": measures, **counts}
