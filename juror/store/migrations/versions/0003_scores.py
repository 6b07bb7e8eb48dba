"""Document scores."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "scorings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("created_at", sa.String(), nullable=False),
        sa.Column("juror_version", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), sa.ForeignKey("runs.id")),
        *(sa.Column(name, sa.String()) for name in ("backbone", "revision", "directions")),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("metrics", "warnings", "notes")),
    )
    op.create_table(
        "scored_skills",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("scoring_id", sa.Integer(), sa.ForeignKey("scorings.id"), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        *(sa.Column(name, sa.String()) for name in ("digest", "task", "condition", "weakest")),
        *(
            sa.Column(name, sa.JSON(), nullable=False)
            for name in ("scores", "percentiles", "sections", "violations", "advice", "warnings")
        ),
    )
    op.create_table(
        "score_correlations",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("scoring_id", sa.Integer(), sa.ForeignKey("scorings.id"), nullable=False),
        sa.Column("baseline", sa.String(), nullable=False),
        sa.Column("condition", sa.String(), nullable=False),
        sa.Column("metric", sa.String(), nullable=False),
        sa.Column("tasks", sa.Integer(), nullable=False),
        sa.Column("groups", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Float()) for name in ("r", "ci_low", "ci_high", "p_value", "p_holm")),
        sa.Column("reason", sa.String()),
    )
    for table in ("scored_skills", "score_correlations"):
        op.create_index(f"ix_{table}_scoring_id", table, ["scoring_id"])
