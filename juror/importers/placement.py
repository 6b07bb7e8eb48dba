"""Decide which run a batch of trials belongs in."""

from collections import Counter
from collections.abc import Sequence

from juror.errors import JurorError
from juror.importers.merging import same_result, slot_of
from juror.importers.model import FoundTrial, ImportSummary, family
from juror.store.imports import ImportSession
from juror.store.tables.runs import Attempt, AttemptState, Run


def batches(trials: Sequence[FoundTrial], *, one_run: bool) -> list[list[FoundTrial]]:
    """Trials that belong together: one table, or the rest, and one agent and model.

    Pooling two models as repeats of each other would give a number that describes neither.
    """
    groups: dict[tuple[str, str | None, str | None], list[FoundTrial]] = {}
    players = {(trial.agent, trial.model) for trial in trials}
    for trial in trials:
        agent, model = (None, None) if one_run else _player(trial, players)
        source = family(trial.key) if trial.origin == "table" else ""
        groups.setdefault((source, agent, model), []).append(trial)
    return list(groups.values())


def _player(
    trial: FoundTrial, players: set[tuple[str | None, str | None]]
) -> tuple[str | None, str | None]:
    """A trial that broke off may not name its model; it goes with the only one that fits."""
    fitting = [
        (agent, model)
        for agent, model in players
        if agent and model and trial.agent in (None, agent) and trial.model in (None, model)
    ]
    return fitting[0] if len(fitting) == 1 else (trial.agent, trial.model)


def joined(names: Sequence[str | None]) -> str | None:
    """One name for a run's agents, models or versions."""
    parts = (part for name in names if name for part in name.split(" + "))
    return " + ".join(dict.fromkeys(parts)) or None


def named_run(session: ImportSession, run_id: str) -> Run | None:
    run = session.run(run_id)
    if run and run.origin != "import":
        raise JurorError(
            f"--run: juror ran '{run_id}' itself, so it takes no imports. Name another."
        )
    return run


def default_run(
    session: ImportSession, batch: Sequence[FoundTrial], summary: ImportSummary
) -> Run | None:
    """The run that has some of these trials already, or else one that they complete."""
    agent, model = joined([t.agent for t in batch]), joined([t.model for t in batch])
    runs = session.imported_runs()
    alike = [run for run in runs if (run.agent, run.model) == (agent, model)]
    if batch[0].origin == "table":
        fitting = (r for r in runs if _includes(r.agent, agent) and _includes(r.model, model))
        known = next((r for r in fitting if earlier_forms(session.attempts(r.id), batch)), None)
    else:
        known = _holder(session, batch, runs, alike)
    if known:
        return known
    for run in alike[:1] or runs[:1]:
        results = [a for a in session.attempts(run.id) if a.state == AttemptState.FINAL]
        tasks = {result.task for result in results}
        if not any(trial.task in tasks or trial.suite == run.suite for trial in batch):
            continue
        if run in alike and _completes(results, batch):
            return run
        if run.id not in {change.run_id for change in summary.runs}:
            cause = "already has these conditions" if run in alike else "has another agent or model"
            summary.warn(
                f"run {run.id} {cause}, so these trials have a run of their own. "
                f"To put them in that one, import them with --run {run.id}."
            )
    return None


def _includes(names: str | None, name: str | None) -> bool:
    return name is None or name in (names or "").split(" + ")


def _holder(
    session: ImportSession, batch: Sequence[FoundTrial], runs: Sequence[Run], alike: Sequence[Run]
) -> Run | None:
    """The run with most of these very trials, or else one with others of their job."""
    keys = {trial.key for trial in batch}
    held: Counter[str] = Counter()
    for run_id, key in session.relatives({family(key) for key in keys}):
        held[run_id] += key in keys
    if held.total():
        return max(runs, key=lambda run: held[run.id])
    return next((run for run in alike if run.id in held), None)


def _completes(results: Sequence[Attempt], batch: Sequence[FoundTrial]) -> bool:
    """Whether the batch only fills empty cells. A table of several conditions is a study."""
    if batch[0].origin == "table" and len({trial.condition for trial in batch}) > 1:
        return False
    # Bare logs that are imported one by one have no reward that pooling could distort.
    bare = all(trial.origin == "log" and not trial.stated for trial in batch)
    taken = {(result.task, result.condition) for result in results}
    return bare or not any((trial.task, trial.condition) in taken for trial in batch)


def earlier_forms(stored: Sequence[Attempt], rows: Sequence[FoundTrial]) -> set[str]:
    """The tables in a run that this one continues: the same file, or one that it contains."""
    by_slot = {slot_of(row): row for row in rows}
    sizes: Counter[str] = Counter()
    equal: Counter[str] = Counter()
    forms = set()
    for attempt in stored:
        if attempt.state == AttemptState.FINAL and (attempt.import_key or "").endswith("/row"):
            source = family(attempt.import_key)
            sizes[source] += 1
            if row := by_slot.get(slot_of(attempt)):
                equal[source] += same_result(attempt, row)
                if attempt.import_key == row.key:
                    forms.add(source)
    return forms | {source for source, size in sizes.items() if equal[source] == size}
