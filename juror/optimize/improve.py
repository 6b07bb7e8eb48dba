"""Search for a better version of a skill, and test the winner once on fresh trials.

Each stage is an ordinary run. A stage that is already in the database is finished, not repeated.
"""

import difflib
import hashlib
import math
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, pvariance

from juror.analysis.judge.choose import connect_model
from juror.errors import JurorError
from juror.events import Observer
from juror.files import decode, exact_digest, list_files, write_atomically
from juror.models.meter import Meter
from juror.optimize.answers import copied_answer, text_of
from juror.optimize.output import copy_out
from juror.optimize.proposer import CANDIDATES, failed_trials, propose
from juror.optimize.search import (
    Shares,
    choose_winner,
    describe_coverage,
    hold_out,
    share_out,
    spread_over,
)
from juror.optimize.stages import OutOfBudget, Stages
from juror.report.build import build_report
from juror.report.triggers import describe_rates
from juror.settings import Settings
from juror.skills.private import mark_as_copies
from juror.stats.effects import Decision
from juror.store.attempts import save
from juror.store.database import Store
from juror.store.improvements import find_improvement
from juror.store.locks import only_process
from juror.store.results import TrialResult, read_trials
from juror.store.tables.improvements import Improvement
from juror.study.reuse import MUST_MATCH, digest_without_skills
from juror.tasks.evals.find import is_skill
from juror.tasks.model import Task
from juror.tasks.snapshots import copy_skill, skill_folder_name
from juror.tasks.suites import resolve_suite

ORIGINAL = "original"
#: With another value of one of these settings, it is another search.
_IDENTIFYING = {
    *MUST_MATCH,
    *("agent", "agent_path", "agent_version", "model", "judge", "library", "margin"),
}


@dataclass(frozen=True)
class Plan:
    """Making one stores and spends nothing."""

    identity: str
    skill: Path
    settings: Settings
    suite: str
    tasks: dict[str, Task]
    held_out: list[str]
    #: The user's own, by name. If there are none, a model proposes some.
    candidates: dict[str, Path]
    shares: Shares
    notes: list[str]

    @property
    def to_search(self) -> list[str]:
        return [name for name in self.tasks if name not in self.held_out]

    @property
    def to_confirm(self) -> list[str]:
        return self.held_out or list(self.tasks)

    @property
    def query_kinds(self) -> dict[str, str]:
        """By task, "should trigger" or "should not trigger". Empty unless the tasks are queries."""
        return {name: task.category or "" for name, task in self.tasks.items() if task.query}


def plan_improvement(skill: Path, settings: Settings, candidates: Path | None, trials: int) -> Plan:
    if not is_skill(skill):
        raise JurorError(f"{skill}: no SKILL.md in it. Give a skill's folder.")
    suite = resolve_suite(settings)
    having = [task for task in suite.tasks if _place_in(task, skill)]
    tasks = {task.name: task for task in having or suite.tasks}
    given, notes = _read_candidates(candidates, skill, list(tasks.values()), settings)
    kinds = [[n for n in tasks if (q := tasks[n].query) and q.should_trigger]]
    kinds.append([name for name in tasks if name not in kinds[0]])
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder in {ORIGINAL: skill, **given}.items():
            copy_skill(folder, Path(scratch, name), settings)
        facts = [exact_digest(Path(scratch)), trials, *map(digest_without_skills, tasks.values())]
    facts += map(exact_digest, dict.fromkeys(t.skills for t in tasks.values() if t.skills))
    facts.append(settings.model_dump_json(include=_IDENTIFYING))
    arms = len(given) or CANDIDATES
    if arms > 1 and settings.trigger:
        arms += 1  # The original runs in the search's rounds too.
    return Plan(
        identity=f"improve-{hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]}",
        skill=skill,
        settings=settings,
        suite=suite.name,
        tasks=tasks,
        held_out=hold_out(kinds, settings.seed),
        candidates=given,
        shares=share_out(trials, arms, proposing=not given),
        notes=notes,
    )


def improve(plan: Plan, proposer: str | None, out: Path, observer: Observer) -> Improvement:
    """``decision`` is ``None`` if the budget ran out. ``out`` is written only for a real gain."""
    store = Store(plan.settings.db, create=True)
    record = find_improvement(store, plan.identity) or Improvement(
        id=plan.identity,
        skill=str(plan.skill),
        goal="triggers" if plan.settings.trigger else "outcome",
        held_out=plan.held_out,
    )
    search = _Search(plan, store, record, observer)
    with only_process(store, plan.identity):
        try:
            if record.decision is None:
                search.run(proposer)
        except OutOfBudget:
            return record
        finally:
            save(store, [record])
    if record.decision == "improved" and record.candidate:
        _write(plan, search.versions / ORIGINAL, search.versions / record.candidate, out)
    return record


def _write(plan: Plan, original: Path, winner: Path, out: Path) -> None:
    """The winner gets the skill's evals, which the versions that agents see do not have."""
    with tempfile.TemporaryDirectory() as scratch:
        whole, draft, diff = (Path(scratch, name) for name in ("whole", "draft", "diff"))
        copy_skill(plan.skill, whole, plan.settings, with_evals=True)
        shutil.copytree(winner, draft)
        for name in {*list_files(whole)} - {*list_files(original), *list_files(winner)}:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (whole / name).rename(draft / name)
        write_atomically(diff, _diff(original, winner))
        copy_out({draft: out, diff: diff_path(out)})


def diff_path(out: Path) -> Path:
    """Beside the folder, so that it does not become a part of the skill."""
    return out.with_name(f"{out.name}.diff")


class _Search:
    def __init__(self, plan: Plan, store: Store, record: Improvement, observer: Observer) -> None:
        self._plan, self._store, self._record, self._observer = plan, store, record, observer
        self._folder = store.locate(plan.identity).resolve()
        #: A frozen copy of the original and of each candidate.
        self.versions = self._folder / "versions"
        self._stages = Stages(store, plan.settings, observer, spent=record.proposer_usd or 0)
        #: What runs beside the candidates in each round, to show a loss on one kind of query.
        self._beside = [ORIGINAL] if plan.settings.trigger else []

    def run(self, proposer: str | None) -> None:
        plan, record = self._plan, self._record
        mark_as_copies(self._folder)
        for name, folder in {ORIGINAL: plan.skill, **plan.candidates}.items():
            self._make(self.versions / name, partial(copy_skill, folder, settings=plan.settings))
        names = list(plan.candidates) or self._propose(proposer)
        if not names:
            record.decision, record.trials = "not_shown", self._stages.trials
            return
        winner = choose_winner(names, plan.shares.search, self._round, len(self._beside))
        pairs = plan.shares.confirmation // 2
        self._conclude(winner, self._stage([ORIGINAL, winner], plan.to_confirm, pairs, seed=100))

    def _stage(self, names: Sequence[str], tasks: Sequence[str], sets: int, seed: int) -> str:
        plan = self._plan
        drawn, repeats = spread_over(tasks, sets, plan.settings.seed + seed, plan.query_kinds)
        return self._stages.run(self._arms(names), drawn, repeats, seed)

    def _propose(self, proposer: str | None) -> list[str]:
        plan, proposed = self._plan, self._folder / "proposed"
        assert proposer
        meter = Meter(plan.settings.budget)
        client = connect_model(proposer, plan.settings, meter)
        run_id = self._stage([ORIGINAL], plan.to_search, plan.shares.diagnosis, seed=1)
        if not failed_trials(self._store, run_id):
            self._record.sentence = self._nothing_to_mend(run_id)
            return []
        meter.spent = before = self._stages.spent
        if meter.exhausted and not proposed.exists():
            raise OutOfBudget
        shown, original = [plan.tasks[name] for name in plan.to_search], self.versions / ORIGINAL
        try:
            self._make(
                proposed, lambda draft: propose(original, shown, self._store, run_id, client, draft)
            )
        finally:
            self._stages.spent = meter.spent
            self._record.proposer_usd = (
                self._record.proposer_usd or 0
            ) + meter.spent - before or None
            save(self._store, [self._record])
        shutil.copytree(proposed, self.versions, dirs_exist_ok=True)
        return sorted(each.name for each in proposed.iterdir())

    def _nothing_to_mend(self, run_id: str) -> str:
        """Errors may hide the failures, so then there is no saying that nothing needs mending."""
        trials = read_trials(self._store, run_id)
        if errors := sum(each.outcome == "error" for each in trials):
            raise JurorError(
                f"no trial of the original failed, but {errors} of {len(trials)} ended in an "
                f"error. `juror report --run {run_id}` says why. Mend that, and try another --seed."
            )
        covered = describe_coverage(len({each.task for each in trials}), len(self._plan.tasks))
        return f"No trial of the original failed, so there was nothing to mend. {covered}"

    def _round(self, number: int, names: Sequence[str], sets: int) -> Mapping[str, list[float]]:
        """A candidate that loses on one kind of query ranks behind those that do not."""
        run_id = self._stage([*self._beside, *names], self._plan.to_search, sets, seed=1 + number)
        trials, scores = read_trials(self._store, run_id), {}
        for name in names:
            penalty = 1 if self._kinds_lost(name, trials) else 0
            own = (each.reward for each in trials if each.condition == _label(name))
            scores[name] = [reward - penalty for reward in own if reward is not None]
        return scores

    def _kinds_lost(self, name: str, trials: Sequence[TrialResult]) -> list[str]:
        """Kinds of query on which it loses more than the margin and one standard error.

        Errors count against it.
        """
        kinds = self._plan.query_kinds

        def rewards(kind: str, version: str, error: float) -> list[float]:
            own = (t for t in trials if t.condition == _label(version) and kinds[t.task] == kind)
            return [error if each.reward is None else each.reward for each in own]

        def is_lost(kind: str) -> bool:
            before, after = rewards(kind, ORIGINAL, 1), rewards(kind, name, 0)
            noise = math.sqrt(sum(pvariance(each) / len(each) for each in (before, after)))
            return round(fmean(before) - fmean(after) - noise, 9) > self._plan.settings.margin

        return sorted(filter(is_lost, {kinds[each.task] for each in trials if each.task in kinds}))

    def _arms(self, names: Sequence[str]) -> dict[str, Path]:
        """A folder per version, with each task's other skills. Trigger tests add those later."""
        if self._plan.settings.trigger:
            return {_label(name): self.versions / name for name in names}

        def fill(draft: Path, name: str) -> None:
            for task in self._plan.tasks.values():
                place = _place_in(task, self._plan.skill) or skill_folder_name(self._plan.skill)
                for other in task.skills.iterdir() if task.skills else ():
                    if other.name != place and is_skill(other):
                        copy_skill(other, draft / task.name / other.name, self._plan.settings)
                shutil.copytree(self.versions / name, draft / task.name / str(place))

        return {
            _label(n): self._make(self._folder / "arms" / n, partial(fill, name=n)) for n in names
        }

    def _make(self, folder: Path, fill: Callable[[Path], object]) -> Path:
        """Create the folder with ``fill`` unless it exists. It appears whole or not at all."""
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                (draft := Path(scratch, "draft")).mkdir()
                fill(draft)
                draft.rename(folder)
        return folder

    def _conclude(self, winner: str, run_id: str) -> None:
        report, record = build_report(self._store, run_id), self._record
        (verdict,) = report.verdicts
        better = verdict.decision is Decision.BETTER and not verdict.lost.could_change_verdict
        if lost := self._kinds_lost(winner, read_trials(self._store, run_id)):
            better = False
        gain = report.basis_of(verdict)
        record.delta, record.ci_low, record.ci_high = gain.delta, gain.ci_low, gain.ci_high
        figures = f" ({report.verdict_metric.figures(gain)})" if gain.pairs else ""
        scope = "held-out tasks" if self._plan.held_out else "fresh trials"
        covered = describe_coverage(gain.tasks, len(self._plan.to_confirm))
        claim = "is better" if better else "was not shown to be better"
        record.sentence = f"{winner} {claim} than the original{figures}, on {scope}. {covered}"
        for kind in lost:
            record.sentence += f" It did worse, or errors may hide that, on queries that {kind}."
        for rates in report.triggers:
            name = ORIGINAL if rates.condition == ORIGINAL else winner
            record.sentence += f" {describe_rates(replace(rates, condition=name))}"
        record.decision, record.candidate = "improved" if better else "not_shown", winner
        record.confirmation_run, record.trials = run_id, self._stages.trials


def _label(name: str) -> str:
    """A candidate's name as a condition. Folders may have any name, even that of a built-in."""
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:4]
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-._")[:30]
    return name if name == ORIGINAL else f"{plain or 'v'}-{digest}"


def _place_in(task: Task, skill: Path) -> str | None:
    """The folder under which the task has this skill, if it does."""
    names = (skill_folder_name(skill), skill.name)
    return next((n for n in names if n and task.skills and is_skill(task.skills / n)), None)


def _read_candidates(
    folder: Path | None, skill: Path, tasks: Sequence[Task], settings: Settings
) -> tuple[dict[str, Path], list[str]]:
    """Each subfolder is a version: the skill itself, or a folder that holds it."""
    if folder is None:
        return {}, []

    def visible_text(version: Path) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            copy_skill(version, Path(scratch), settings)
            return text_of(Path(scratch))

    found, notes, original = {}, [], visible_text(skill)
    for child in sorted(filter(Path.is_dir, folder.iterdir())) if folder.is_dir() else ():
        version = next(filter(is_skill, [child, *sorted(child.iterdir())]), None)
        if version is None or child.name == ORIGINAL:
            notes.append(f"{child} is left out: it holds no SKILL.md, or is named '{ORIGINAL}'")
        elif problem := copied_answer(original, visible_text(version), tasks):
            notes.append(f"{child} is refused: {problem}")
        else:
            found[child.name] = version
    if not found:
        cause = "; ".join(notes) or "give a folder with a subfolder for each version"
        raise JurorError(f"--candidates: {folder} has no usable version: {cause}.")
    return found, notes


def _diff(old: Path, new: Path) -> str:
    def lines(file: Path) -> list[str]:
        return decode(file.read_bytes()).splitlines() if file.is_file() else []

    return "".join(
        f"{line}\n"
        for name in sorted({*list_files(old), *list_files(new)})
        for line in difflib.unified_diff(
            lines(old / name), lines(new / name), f"a/{name}", f"b/{name}", lineterm=""
        )
    )
