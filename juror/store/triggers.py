"""What a run's agents were offered, and which skills they chose for its queries."""

from dataclasses import dataclass

from pydantic_core import from_json
from sqlmodel import Session


@dataclass(frozen=True)
class TriggerTrial:
    task: str
    condition: str
    query: str
    #: Those that the query is about; empty for any skill.
    skills: list[str]
    should_trigger: bool
    #: ``None`` for an error.
    triggered: bool | None
    chosen: list[str]


def read_trigger_trials(session: Session, run_id: str) -> list[TriggerTrial]:
    sql = """
        SELECT task, condition, query, skills, should_trigger, triggered, chosen
        FROM trigger_results WHERE run_id = ? ORDER BY task, repeat"""
    return [
        TriggerTrial(
            task=row.task,
            condition=row.condition,
            query=row.query,
            skills=from_json(row.skills),
            should_trigger=bool(row.should_trigger),
            triggered=None if row.triggered is None else bool(row.triggered),
            chosen=from_json(row.chosen or "[]"),
        )
        for row in session.connection().exec_driver_sql(sql, (run_id,))
    ]


def read_offers(session: Session, run_id: str) -> dict[str, dict[str, list[str]]]:
    """By condition, the skills that were ever ``cut`` or ``hidden``."""
    sql = """
        SELECT DISTINCT condition, how.key, skill.value
        FROM attempts, json_each(offer) AS how, json_each(how.value) AS skill
        WHERE run_id = ? ORDER BY 1, 2, 3"""
    offers: dict[str, dict[str, list[str]]] = {}
    for condition, how, skill in session.connection().exec_driver_sql(sql, (run_id,)):
        offers.setdefault(condition, {}).setdefault(how, []).append(skill)
    return offers
