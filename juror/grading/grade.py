"""Give a trial of an eval its reward: the weighted share of its expectations that hold."""

from juror.analysis.catalog import read_catalog
from juror.analysis.trial import examine
from juror.grading.checks import run_check
from juror.grading.model_grader import grade_statements
from juror.models.base import ModelClient
from juror.outcomes import BY_CODE, NOT_SCORED
from juror.trials.rewards import OVERALL
from juror.trials.verifier_result import CheckResult, VerifierResult
from juror.trials.workspace import EvalWork


def grade(client: ModelClient | None, work: EvalWork) -> VerifierResult:
    """``client`` may be ``None`` if code checks every expectation."""
    expectations = work.task.expectations
    trial = examine(work.trajectory, read_catalog(work.skills) if work.skills else None, None)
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
    return VerifierResult({OVERALL: reward}, results, graded_by)
