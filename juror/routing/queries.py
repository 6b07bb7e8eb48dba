"""Trigger queries as a routing benchmark, and an agent's stored choices as a router."""

from collections import Counter
from pathlib import Path

from juror.errors import JurorError
from juror.routing.benchmark import Benchmark, RoutingTask
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Ranking, RouterInfo
from juror.store.database import Store
from juror.store.results import read_results
from juror.store.runs import find_run
from juror.tasks.queries import read_queries


def benchmark_of_queries(file: Path, library: SkillLibrary) -> Benchmark:
    """A query's skill is its ``expected_skill``, or the one in whose ``evals/`` the file lies."""
    only = library.ids[0] if len(library) == 1 else None
    tasks = tuple(
        RoutingTask(
            id=f"query-{number}",
            prompt=query.text,
            gold=query.skills if query.should_trigger else (),
            negatives=() if query.should_trigger else query.skills,
        )
        for number, query in enumerate(read_queries(file, only, _ids(library)), 1)
    )
    if not any(task.gold for task in tasks):
        raise JurorError(
            f"{file}: no query is for a skill of the library. Give each an 'expected_skill', or "
            "put the file in its skill's evals/."
        )
    return Benchmark(str(file), tasks)


class AgentChoices:
    """Ranks the skills that ``juror trigger`` saw loaded in at least half of a prompt's trials."""

    def __init__(
        self, store: Store, run_id: str, library: SkillLibrary, benchmark: Benchmark
    ) -> None:
        results = read_results(store, find_run(store, run_id).id)
        run, ids = results.run, _ids(library)
        self.info = RouterInfo(f"agent {run.agent}", run.model, details={"run": run.id})
        self._chosen: dict[str, list[list[str]]] = {}
        for trial in results.triggers:
            if trial.condition == run.conditions[-1] and trial.triggered is not None:
                known = [ids[skill] for skill in trial.chosen if skill in ids]
                self._chosen.setdefault(trial.query, []).append(known)
        if missing := [task.id for task in benchmark.tasks if task.prompt not in self._chosen]:
            raise JurorError(
                f"--agent-run: run {run.id} has no trial of {missing[0]}'s prompt. Run "
                "`juror trigger` on the same queries."
            )

    def route(self, prompt: str, limit: int) -> Ranking:
        trials = self._chosen.get(prompt, [])
        counts = Counter(skill for each in trials for skill in each).most_common(limit)
        usual = [
            (skill, count / len(trials)) for skill, count in counts if 2 * count >= len(trials)
        ]
        return Ranking(tuple(skill for skill, _ in usual), tuple(share for _, share in usual))


def _ids(library: SkillLibrary) -> dict[str, str]:
    return {library[each].name: each for each in library.ids} | {each: each for each in library.ids}
