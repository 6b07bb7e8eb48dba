"""Give a trial of an eval its reward: the weighted share of its expectations that hold."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from juror.analysis.catalog import read_catalog
from juror.analysis.trial import ParsedTrial, examine, loaded_skills
from juror.grading.checks import run_check
from juror.grading.model_grader import grade_statements
from juror.models.base import ModelClient
from juror.outcomes import BY_CODE, NOT_SCORED
from juror.trajectories.atif import Trajectory
from juror.trials.rewards import OVERALL
from juror.trials.verifier_result import CheckResult, VerifierResult
from juror.trials.workspace import EvalWork

#: A run's copies of the skills never change, and reading a library takes a while.
_catalog = lru_cache(maxsize=16)(read_catalog)


@dataclass(frozen=True)
class EvalGrader:
    client: ModelClient | None

    def grade(self, work: EvalWork) -> VerifierResult:
        return grade(self.client, work)

    def skills_loaded(self, trajectory: Trajectory, skills: Path) -> list[str]:
        return loaded_skills(_examine(trajectory, skills))


def _examine(trajectory: Trajectory, skills: Path | None) -> ParsedTrial:
    return examine(trajectory, _catalog(skills) if skills else None, None)


def grade(client: ModelClient | None, work: EvalWork) -> VerifierResult:
    """``client`` may be ``None`` if code checks every expectation."""
    expectations = work.task.expectations
    trial = _examine(work.trajectory, work.skills)
    found = {each: run_check(each.check, work, trial) for each in expectations if each.check}
    graded_by = BY_CODE
    if statements := [each for each in expectations if each.check is None]:
        assert client, "a study with such a task has a grader"
        grades = grade_statements([each.text for each in statements], work, trial, client)
        found |= dict(zip(statements, grades, strict=True))
        graded_by = client.name
    results = tuple(
        CheckResult(
            each.text if each.weight else each.text + NOT_SCORED,
            "passed" if found[each][0] else "failed",
            found[each][1],
        )
        for each in expectations
    )
    met = sum(each.weight for each in expectations if found[each][0])
    reward = met / sum(each.weight for each in expectations)
    return VerifierResult({OVERALL: reward}, results, graded_by, tuple(loaded_skills(trial)))
