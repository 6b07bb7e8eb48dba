"""A trial's measures move into one JSON column, so that a new measure needs no migration."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_COLUMNS = ("analysis_id", "attempt_id", "witnesses", "accesses", "assessable", "unjudged")
#: The shares that the view ``trial_metrics`` used to compute, each with its part and its whole.
_SHARES = {
    "skill_step_share": ("skill_steps", "steps"),
    "early_share": ("early_steps", "skill_steps"),
    "middle_share": ("middle_steps", "skill_steps"),
    "late_share": ("late_steps", "skill_steps"),
    "uptake_rate": ("uptake_events", "not_routed"),
    "sections_seen_share": ("sections_seen", "sections"),
    "sections_used_share": ("sections_used", "sections"),
}
_DROPPED = ("early_steps", "middle_steps", "late_steps", "not_routed")


def upgrade() -> None:
    op.execute("CREATE TEMPORARY TABLE earlier AS SELECT * FROM trial_analyses")
    op.drop_table("trial_analyses")
    op.create_table(
        "trial_analyses",
        sa.Column("analysis_id", sa.Integer(), sa.ForeignKey("analyses.id"), primary_key=True),
        sa.Column("attempt_id", sa.Integer(), sa.ForeignKey("attempts.id"), primary_key=True),
        sa.Column("witnesses", sa.String()),
        sa.Column("accesses", sa.Integer()),
        sa.Column("assessable", sa.Integer()),
        sa.Column("unjudged", sa.Integer()),
        sa.Column("measures", sa.JSON(), nullable=False),
    )
    connection = op.get_bind()
    query = "SELECT *, assessable - coalesce(routed, 0) AS not_routed FROM earlier"
    if rows := [_converted(row._asdict()) for row in connection.exec_driver_sql(query)]:
        connection.exec_driver_sql("INSERT INTO trial_analyses VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    op.execute("DROP TABLE earlier")


def _converted(row: Mapping[str, Any]) -> tuple[Any, ...]:
    measures = {name: value for name, value in row.items() if name not in _COLUMNS + _DROPPED}
    for name, (part, whole) in _SHARES.items():
        measures[name] = row[part] / row[whole] if row[part] is not None and row[whole] else None
    analysed = any(value is not None for value in measures.values())
    return *(row[name] for name in _COLUMNS), json.dumps(measures if analysed else {})
