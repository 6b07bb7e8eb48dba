"""Named rewards, and the sources of imports."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("rewards", sa.JSON()))
    op.create_table(
        "imported_sources",
        sa.Column("path_hash", sa.String(), primary_key=True),
        sa.Column("content_hash", sa.String()),
    )
    op.add_column("attempts", sa.Column("reward_if_sound", sa.Float()))
