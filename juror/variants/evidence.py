"""What is kept beside a variant for people: where each block went, and a readable diff."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from juror.files import write_atomically
from juror.skills.markdown import closed_text
from juror.variants.check.checker import Preservation
from juror.variants.check.exact import Alignment
from juror.variants.check.units import TextUnit
from juror.variants.sections import MANIFEST, SectionMap, map_variant

DIFF = "changes.diff"
_DIFF_HEADER = """\
Each @@ line names a run of blocks, in the source and in the variant. Their text is unchanged
unless it is shown: - as in the source, + as in the variant.
"""


def write_evidence(folder: Path, skill: str, report: Preservation, notes: list[str]) -> None:
    alignment = report.alignment
    sections = map_variant(skill, alignment) if alignment else SectionMap()
    manifest = {
        "skill": skill,
        "preserved": not report.findings,
        "findings": [str(finding) for finding in report.findings],
        "notes": notes,
        "rulings": [{"id": each.passage.id, **asdict(each)} for each in report.rulings],
        "assets": list(alignment.source.contents.assets) if alignment else [],
        "sections": [vars(section) for section in sections.sections],
        "files": {path: [vars(r) for r in ranges] for path, ranges in sections.files.items()},
        "blocks": list(_blocks(alignment)) if alignment else [],
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in manifest.items())
    # One block a line; a string cannot hold this pattern, as its quotes are escaped.
    text = ",\n".join(lines).replace('}, {"', '},\n  {"')
    write_if_changed(folder / MANIFEST, f"{{\n{text}\n}}\n")
    write_if_changed(folder / DIFF, "\n".join(diff(alignment)) + "\n" if alignment else "")


def write_if_changed(path: Path, text: str) -> None:
    """Leave an unchanged file alone, because another run may be copying it."""
    data = text.encode(errors="replace")
    if not path.is_file() or path.read_bytes() != data:
        write_atomically(path, data)


def _span(first: TextUnit, last: TextUnit) -> str:
    return f"{first.document.path}:{first.block.first}-{last.block.last}"


def _blocks(alignment: Alignment) -> Iterator[dict[str, str | None]]:
    reworded = {unit: each.new for each in alignment.replacements for unit in each.old}
    for unit in alignment.source.units:
        now = reworded.get(unit) or ([unit.match] if unit.match else [])
        place = _span(now[0], now[-1]) if now else None
        yield {"kind": unit.block.kind, "source": _span(unit, unit), "variant": place}


def diff(alignment: Alignment) -> Iterator[str]:
    """The variant in its own order. Moved text is named, not repeated, so changes stand out."""
    yield _DIFF_HEADER
    for path, units in alignment.variant.by_document.items():
        yield f"+++ {path}"
        for run in _runs(units):
            first, last = run[0].match, run[-1].match
            was = _span(first, last) if first and last else "(new)"
            title = f" {first.section.title}" if first else ""
            yield f"@@ {was} -> {_span(run[0], run[-1])} @@{title}".rstrip()
            for unit in run:
                if not unit.match or closed_text(unit.match.block) != closed_text(unit.block):
                    yield from _signed("-", unit.match)
                    yield from _signed("+", unit)
        yield ""
    for unit in alignment.source.units:
        if not unit.match:
            yield f"@@ {_span(unit, unit)} -> (gone) @@"
            yield from _signed("-", unit)


def _runs(units: list[TextUnit]) -> list[list[TextUnit]]:
    """Blocks that also follow each other in the source, or that are all new."""
    runs: list[list[TextUnit]] = []
    for unit in units:
        before, now = runs[-1][-1].match if runs else None, unit.match
        if before and now:
            goes_on = before.number + 1 == now.number and before.document is now.document
        else:
            goes_on = bool(runs) and before is now
        if goes_on:
            runs[-1].append(unit)
        else:
            runs.append([unit])
    return runs


def _signed(sign: str, unit: TextUnit | None) -> Iterator[str]:
    if unit:
        hashes = "#" * unit.block.level + " " * bool(unit.block.level)
        yield from (sign + line for line in (hashes + unit.block.text).split("\n"))
