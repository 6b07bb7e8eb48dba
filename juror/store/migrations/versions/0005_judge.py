"""Analyses without a judge, and the count of accesses that only routed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("trial_analyses", sa.Column("routed", sa.Integer()))
    _allow_no_judge()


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
