"""What a verdict must allow for: earlier looks, unmatched trials, and other agents or models."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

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


def upgrade() -> None:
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
