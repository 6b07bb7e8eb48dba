"""The rule of ``juror ablate``: batches of trials, each with a random subset of the parts."""

import hashlib
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from juror.errors import JurorError
from juror.outcomes import Outcome
from juror.settings import Settings
from juror.stats.ablation import BATCH, Draws, decide_parts, estimate, next_chances
from juror.store.ablations import read_draws
from juror.store.attempts import save, stored_variants
from juror.store.results import read_trials
from juror.store.tables.ablations import AblationDraw, AblationPart
from juror.store.tables.runs import RunStatus
from juror.study.allocate import MatchedSet, RunProgress, seed_of
from juror.study.arms import ArmSkills
from juror.variants.build import build_bundle
from juror.variants.parts import Part, parts_of, without_parts

#: The condition with every part, and the value of ``ablate`` that means every skill.
WHOLE, EVERY_SKILL = "source", "*"


def parts_by_task(folders: Mapping[str, Path], skill: str) -> dict[str, list[Part]]:
    """Only the tasks that have any."""
    found = {
        task: [part for part in parts_of(folder) if skill in (EVERY_SKILL, part.skill)]
        for task, folder in sorted(folders.items())
    }
    return {task: parts for task, parts in found.items() if parts}


def all_parts(by_task: Mapping[str, Sequence[Part]]) -> list[Part]:
    """Tasks share a part if their skills have it under the same name."""
    return list({part.id: part for parts in by_task.values() for part in parts}.values())


def subset_name(removed: Iterable[Part]) -> str:
    digest = hashlib.sha256(ascii([part.id for part in removed]).encode()).hexdigest()
    return f"without-{digest[:10]}"


def build_subset(source: Path, removed: Sequence[Part], out: Path, settings: Settings) -> ArmSkills:
    name = subset_name(removed)
    built = build_bundle(source, out, {name: without_parts(removed)}, settings=settings)[name]
    if not built.preserved:
        raise JurorError(f"the skill cannot be built without {removed[0].id}: {built.findings[0]}")
    return ArmSkills(name, built.folder, built.evidence, built.preserved, notes=built.notes)


class Ablation:
    """Every draw is stored before it runs, so a resumed run goes on with the same ones."""

    def __init__(self, progress: RunProgress) -> None:
        self._progress, store = progress, progress.store
        assert progress.settings.ablate
        self._sources = {
            each.task: store.locate(each.path)
            for each in stored_variants(store, progress.run_id)
            if each.condition == WHOLE and each.path and each.task in progress.conditions
        }
        self._by_task = parts_by_task(self._sources, progress.settings.ablate)
        self._parts = all_parts(self._by_task)
        self._numbers = {part.id: number for number, part in enumerate(self._parts)}
        self._draws = [draw for draw, _ in read_draws(store, progress.run_id)]
        self._open = list(self._draws)
        self._save_results()

    def next_set(self) -> MatchedSet | RunStatus | None:
        progress = self._progress
        while self._open:
            draw = self._open[0]
            matched = progress.matched_set(draw.task, draw.repeat, [draw.condition])
            if progress.can_begin(matched):
                return matched
            del self._open[0]
        if progress.under_way:
            return None
        so_far = self._save_results()
        if len(self._draws) >= progress.settings.max_trials:
            return RunStatus.COMPLETE
        self._plan_batch(next_chances(so_far))
        return self.next_set()

    def _plan_batch(self, chances: np.ndarray) -> None:
        progress, tasks = self._progress, list(self._by_task)
        if len(tasks) > progress.settings.max_trials:
            random.Random(progress.settings.seed).shuffle(tasks)
        batch = self._draws[-1].batch + 1 if self._draws else 0
        repeats, new = Counter(each.task for each in self._draws), []
        for at in range(len(self._draws), progress.settings.max_trials)[:BATCH]:
            task = tasks[at % len(tasks)]
            repeats[task] += 1
            new.append(self._draw(task, repeats[task], batch, chances))
        save(progress.store, new)
        self._draws += new
        self._open += new

    def _draw(self, task: str, repeat: int, batch: int, chances: np.ndarray) -> AblationDraw:
        progress = self._progress
        own = [self._numbers[part.id] for part in self._by_task[task]]
        chance = np.ones(len(self._parts))
        chance[own] = chances[own]
        seed = seed_of(progress.settings.seed, task, repeat)
        kept = np.random.default_rng(seed).random(len(chance)) < chance
        removed = [part for part in self._by_task[task] if not kept[self._numbers[part.id]]]
        condition = WHOLE
        if removed:
            with tempfile.TemporaryDirectory() as scratch:
                arm = build_subset(self._sources[task], removed, Path(scratch), progress.settings)
                progress.add_arm(task, arm)
                condition = arm.condition
        return AblationDraw(
            run_id=progress.run_id,
            task=task,
            repeat=repeat,
            condition=condition,
            batch=batch,
            kept=np.flatnonzero(kept).tolist(),
            chances=chance.tolist(),
        )

    def _save_results(self) -> Draws:
        progress, draws = self._progress, self._results()
        found = estimate(draws)
        verdicts = decide_parts(draws, found, progress.settings.margin)
        rows = []
        for at, part in enumerate(self._parts):
            row = AblationPart(
                run_id=progress.run_id,
                number=at,
                skill=part.skill,
                path=part.path,
                heading=part.heading,
                text=part.text,
                tokens=part.tokens,
                verdict=verdicts[at],
            )
            if np.isfinite(found.error[at]):
                row.effect, row.p_value = float(found.effect[at]), float(found.p_value[at])
                row.ci_low, row.ci_high = float(found.low[at]), float(found.high[at])
            rows.append(row)
        save(progress.store, rows)
        return draws

    def _results(self) -> Draws:
        """With a pass mark, rewards may be on any scale, so only passing counts."""
        store, run_id = self._progress.store, self._progress.run_id
        mark, tasks = self._progress.settings.pass_mark, list(self._by_task)

        def score(reward: float | None) -> float:
            if reward is None:
                return np.nan
            return reward if mark is None else Outcome.of(reward, mark) is Outcome.PASSED

        ended = {(each.task, each.repeat) for each in read_trials(store, run_id)}
        done = [
            (draw, score(reward))
            for draw, reward in read_draws(store, run_id)
            if (draw.task, draw.repeat) in ended
        ]
        numbers, shape = np.arange(len(self._parts)), (len(done), len(self._parts))
        return Draws(
            batch=np.array([draw.batch for draw, _ in done], int),
            task=np.array([tasks.index(draw.task) for draw, _ in done], int),
            reward=np.array([reward for _, reward in done], float),
            kept=np.array([np.isin(numbers, draw.kept) for draw, _ in done], float).reshape(shape),
            chance=np.array([draw.chances for draw, _ in done], float).reshape(shape),
        )
