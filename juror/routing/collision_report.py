"""Collisions as a table, JSON and Markdown."""

from dataclasses import asdict

from juror.report.markdown import escape, markdown_table
from juror.report.numbers import counted
from juror.report.table import Table
from juror.routing.collisions import Collisions
from juror.routing.documents import FORMAT_VERSION
from juror.routing.tables import cut, figure


def collisions_table(found: Collisions) -> Table:
    rows = [
        [
            each.first,
            each.second,
            figure(each.similarity, ".2f"),
            each.kind,
            ", ".join(each.shared_words),
        ]
        for each in found.pairs
    ]
    header = ["skill", "collides with", "similarity", "kind", "shared words"]
    advice = "Say in each description when to use the other."
    return Table("Collisions", header, rows, advice, text_columns=2)


def describe_collisions(found: Collisions) -> str:
    return (
        f"{counted(len(found.pairs), 'colliding pair')} among {counted(found.skills, 'skill')}: "
        f"names and descriptions with a similarity of at least {found.threshold:g}, by "
        + (f"words and {found.model}." if found.model else "words alone.")
    )


def collisions_json(found: Collisions) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "skills": found.skills,
        "model": found.model,
        "threshold": found.threshold,
        "collisions": [asdict(each) for each in found.pairs],
        "notes": found.notes,
    }


def collisions_markdown(found: Collisions, most: int | None = None) -> str:
    blocks = ["# Skills that collide", escape(describe_collisions(found))]
    blocks.append("\n".join(f"- {escape(note)}" for note in found.notes))
    if found.pairs:
        blocks.append(markdown_table(cut(collisions_table(found), most)))
    return "\n\n".join(filter(None, blocks)) + "\n"
