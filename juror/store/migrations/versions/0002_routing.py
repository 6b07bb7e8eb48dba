"""Routing evaluations."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "route_runs",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("created_at", sa.String(), nullable=False),
        sa.Column("juror_version", sa.String(), nullable=False),
        sa.Column("router", sa.String(), nullable=False),
        sa.Column("model", sa.String()),
        sa.Column("model_revision", sa.String()),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("fitted_on", sa.JSON(), nullable=False),
        sa.Column("benchmark", sa.String(), nullable=False),
        sa.Column("benchmark_digest", sa.String(), nullable=False),
        sa.Column("split", sa.String(), nullable=False),
        sa.Column("library_digest", sa.String(), nullable=False),
        sa.Column("skills", sa.Integer(), nullable=False),
        sa.Column("top_k", sa.Integer(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
    )
    op.create_table(
        "route_tasks",
        sa.Column("run_id", sa.String(), sa.ForeignKey("route_runs.id"), primary_key=True),
        sa.Column("task", sa.String(), primary_key=True),
        sa.Column("prompt", sa.String(), nullable=False),
        sa.Column("split", sa.String()),
        sa.Column("category", sa.String()),
        sa.Column("difficulty", sa.String()),
        sa.Column("labelled_by", sa.String()),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("gold", sa.JSON(), nullable=False),
        sa.Column("negatives", sa.JSON(), nullable=False),
        sa.Column("ranking", sa.JSON(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("gold_ranks", sa.JSON(), nullable=False),
        sa.Column("failures", sa.JSON(), nullable=False),
        sa.Column("abstained", sa.Boolean(), nullable=False),
        sa.Column("tied", sa.Boolean(), nullable=False),
        sa.Column("hit_at_1", sa.Float()),
        sa.Column("recall_at_k", sa.Float()),
        sa.Column("mrr", sa.Float()),
        sa.Column("ndcg_at_k", sa.Float()),
        sa.Column("negative_hit", sa.Float()),
        sa.Column("latency_ms", sa.Float()),
    )
    op.create_table(
        "route_skills",
        sa.Column("run_id", sa.String(), sa.ForeignKey("route_runs.id"), primary_key=True),
        sa.Column("skill", sa.String(), primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
    )
