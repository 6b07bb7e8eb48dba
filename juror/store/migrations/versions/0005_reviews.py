"""Reviews of grades and verdicts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "reviews",
        sa.Column("attempt_id", sa.Integer(), sa.ForeignKey("attempts.id"), primary_key=True),
        *(sa.Column(name, sa.String(), primary_key=True) for name in ("item", "reviewer")),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("reviewed_at", "label")),
        *(sa.Column(name, sa.String()) for name in ("given", "given_by", "note")),
        sa.Column("agrees", sa.Boolean()),
    )
