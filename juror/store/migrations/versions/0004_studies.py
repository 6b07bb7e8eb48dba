"""Named rewards, studies of several runs, unmatched imports, reuse, and measures as JSON."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Earlier formats do not say whether a table named its repeats, so no import counts as matched.
_UNMATCH_IMPORTS = "UPDATE attempts SET matched = 0 WHERE import_key IS NOT NULL"

# A run that joins several agents or models names them all, with " + " between them.
_COPY_NAME = """
    UPDATE attempts SET {name} = (
        SELECT {name} FROM runs WHERE id = attempts.run_id AND instr({name}, ' + ') = 0
    ) WHERE import_key IS NOT NULL"""

# An import key is "SOURCE/TRIAL". Runs with a generated id that share a source were split from it.
_GROUP_SPLIT_RUNS = """
    WITH sources AS (
        SELECT DISTINCT run_id, substr(import_key, 1, instr(import_key, '/')) AS source
        FROM attempts WHERE import_key IS NOT NULL AND run_id GLOB '2???????-??????-??????'
    )
    UPDATE runs SET study_id = (
        SELECT min(other.run_id) FROM sources AS own JOIN sources AS other USING (source)
        WHERE own.run_id = runs.id
    )"""

_COLUMNS = ("analysis_id", "attempt_id", "witnesses", "accesses", "assessable", "unjudged")
#: The shares that the view ``trial_metrics`` used to compute, each with its part and its whole.
_SHARES = {
    "skill_step_share": ("skill_steps", "steps"),
    "early_share": ("early_steps", "skill_steps"),
    "middle_share": ("middle_steps", "skill_steps"),
    "late_share": ("late_steps", "skill_steps"),
    "uptake_rate": ("uptake_events", "assessable"),
    "sections_seen_share": ("sections_seen", "sections"),
    "sections_used_share": ("sections_used", "sections"),
}
_DROPPED = ("early_steps", "middle_steps", "late_steps")


def upgrade() -> None:
    _add_rewards_and_sources()
    _add_looks_and_studies()
    _add_reuse_and_queries()
    _add_ablations()
    _add_improvements()
    _allow_no_judge()
    _gather_measures()


def _add_rewards_and_sources() -> None:
    op.add_column("attempts", sa.Column("rewards", sa.JSON()))
    op.create_table(
        "imported_sources",
        sa.Column("path_hash", sa.String(), primary_key=True),
        sa.Column("content_hash", sa.String()),
    )
    op.add_column("attempts", sa.Column("reward_if_sound", sa.Float()))


def _add_looks_and_studies() -> None:
    op.add_column("runs", sa.Column("looks", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("runs", sa.Column("study_id", sa.String()))
    op.add_column(
        "attempts", sa.Column("matched", sa.Boolean(), nullable=False, server_default="1")
    )
    op.execute(_UNMATCH_IMPORTS)
    for name in ("agent", "model"):
        op.add_column("attempts", sa.Column(name, sa.String()))
        op.execute(_COPY_NAME.format(name=name))
    op.execute(_GROUP_SPLIT_RUNS)


def _add_reuse_and_queries() -> None:
    op.add_column("tasks", sa.Column("query", sa.JSON()))
    op.add_column("attempts", sa.Column("skills_loaded", sa.JSON()))
    op.add_column("attempts", sa.Column("offer", sa.JSON()))
    op.add_column("tasks", sa.Column("digest_without_skills", sa.String()))
    op.add_column("attempts", sa.Column("reused_from", sa.String()))


def _add_ablations() -> None:
    op.create_table(
        "ablation_parts",
        sa.Column("run_id", sa.String(), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("skill", "path")),
        sa.Column("heading", sa.String()),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Float()) for name in ("effect", "ci_low", "ci_high", "p_value")),
        sa.Column("verdict", sa.String(), nullable=False),
    )
    op.create_table(
        "ablation_draws",
        sa.Column("run_id", sa.String(), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("task", sa.String(), primary_key=True),
        sa.Column("repeat", sa.Integer(), primary_key=True),
        sa.Column("condition", sa.String(), nullable=False),
        sa.Column("batch", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("kept", "chances")),
    )


def _add_improvements() -> None:
    op.create_table(
        "improvements",
        sa.Column("id", sa.String(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("created_at", "skill", "goal")),
        sa.Column("held_out", sa.JSON(), nullable=False),
        sa.Column("proposer_usd", sa.Float()),
        *(sa.Column(name, sa.String()) for name in ("decision", "candidate", "confirmation_run")),
        *(sa.Column(name, sa.Float()) for name in ("delta", "ci_low", "ci_high")),
        sa.Column("trials", sa.Integer()),
        sa.Column("sentence", sa.String()),
    )


def _allow_no_judge() -> None:
    """SQLite cannot drop a NOT NULL, so the table is made anew, with the same rows and ids."""
    op.execute("PRAGMA defer_foreign_keys = ON")
    op.execute("CREATE TEMPORARY TABLE earlier_analyses AS SELECT * FROM analyses")
    op.drop_table("analyses")
    op.create_table(
        "analyses",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("run_id", sa.String(), sa.ForeignKey("runs.id"), nullable=False, index=True),
        sa.Column("created_at", sa.String(), nullable=False),
        sa.Column("judge", sa.String()),
        sa.Column("prompt_version", sa.String()),
        sa.Column("detector_version", sa.String()),
    )
    op.execute(
        "INSERT INTO analyses SELECT id, run_id, created_at, judge, prompt_version, "
        "detector_version FROM earlier_analyses"
    )
    op.execute("DROP TABLE earlier_analyses")


def _gather_measures() -> None:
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
    query = "SELECT * FROM earlier"
    if rows := [_converted(row._asdict()) for row in connection.exec_driver_sql(query)]:
        connection.exec_driver_sql("INSERT INTO trial_analyses VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    op.execute("DROP TABLE earlier")


def _converted(row: Mapping[str, Any]) -> tuple[Any, ...]:
    measures = {name: value for name, value in row.items() if name not in _COLUMNS + _DROPPED}
    for name, (part, whole) in _SHARES.items():
        measures[name] = row[part] / row[whole] if row[part] is not None and row[whole] else None
    analysed = any(value is not None for value in measures.values())
    return *(row[name] for name in _COLUMNS), json.dumps(measures if analysed else {})
