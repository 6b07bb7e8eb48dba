"""How each expectation of a run's evals fared."""

from dataclasses import dataclass

from sqlmodel import Session

from juror.outcomes import NOT_SCORED


@dataclass(frozen=True)
class ExpectationCount:
    task: str
    condition: str
    expectation: str
    #: Whether it counts towards the reward.
    scored: bool
    #: Both are counts of trials.
    met: int
    graded: int


@dataclass(frozen=True)
class SkillLoads:
    """In how many of a condition's graded trials the agent opened a ``SKILL.md``."""

    condition: str
    loaded: int
    trials: int


def count_expectations(session: Session, run_id: str) -> list[ExpectationCount]:
    """By task, and then in the order that the author wrote. Empty unless the tasks are evals."""
    sql = """
        SELECT task, condition, name, sum(status = 'passed'), count(*)
        FROM attempts AS t JOIN test_results AS r ON r.attempt_id = t.id
        WHERE run_id = ? AND state = 'final' AND graded_by NOT NULL
        GROUP BY task, condition, name ORDER BY task, min(r.id)"""
    return [
        ExpectationCount(
            task, condition, name.removesuffix(NOT_SCORED), not name.endswith(NOT_SCORED), *counts
        )
        for task, condition, name, *counts in session.connection().exec_driver_sql(sql, (run_id,))
    ]


def count_loads(session: Session, run_id: str) -> list[SkillLoads]:
    """For the conditions that have skills."""
    sql = """
        SELECT condition, sum(json_array_length(skills_loaded) > 0), count(*)
        FROM attempts JOIN variants USING (run_id, task, condition)
        WHERE run_id = ? AND state = 'final' AND skills_loaded NOT NULL GROUP BY condition"""
    return [SkillLoads(*row) for row in session.connection().exec_driver_sql(sql, (run_id,))]
