"""Which lines of a bundle hold which section of its source.

A section has the same id under every condition, so what agents saw can be compared fairly.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text
from juror.skills.contents import Contents
from juror.skills.document import Section, plain
from juror.skills.library import read_skill, scan_library
from juror.skills.paths import joined
from juror.variants.check.exact import Alignment

INDEX = "bundle.json"
MANIFEST = "manifest.json"
_MANIFEST_BYTES = 2**30


@dataclass(frozen=True)
class SourceSection:
    """A heading and the text up to the next one, or the text above a file's first heading."""

    #: ``skill/path#anchor``, in the source.
    id: str
    skill: str
    path: str
    title: str
    #: How many lines it has in the source.
    lines: int


@dataclass(frozen=True)
class LineRange:
    """Lines ``first`` to ``last`` of a file, counted from 1, hold text of the section."""

    first: int
    last: int
    section: str


@dataclass
class SectionMap:
    sections: list[SourceSection] = field(default_factory=list)
    #: By ``skill/path`` in the bundle. Frontmatter, navigation and assets belong to no section.
    files: dict[str, list[LineRange]] = field(default_factory=dict)


def section_map(bundle: Path, evidence: Path | None) -> SectionMap:
    """Map a folder of skills. Without the builder's evidence, it is its own source."""
    found = SectionMap()
    for part in _of_itself(bundle) if evidence is None else _from_manifests(evidence):
        found.sections += part.sections
        found.files |= part.files
    return found


def map_variant(skill: str, alignment: Alignment) -> SectionMap:
    """Map one checked variant, which lies at the path ``skill`` in its bundle."""
    sections = source_sections(alignment.source.contents)
    reworded = {unit: each.old[0] for each in alignment.replacements for unit in each.new}
    found = SectionMap(list(sections.values()))
    for path, units in alignment.variant.by_document.items():
        ranges = found.files[joined(skill, path)] = []
        previous = None
        for unit in units:
            origin = unit.match or reworded.get(unit)
            section = sections.get(origin.section) if origin else None
            if section:
                first = ranges.pop().first if section is previous else unit.block.first
                ranges.append(LineRange(first, unit.block.last, section.id))
            previous = section
    return found


def source_sections(source: Contents) -> dict[Section, SourceSection]:
    found = {}
    for document in source.documents.values():
        if origin := source.origin(document.path):
            for section in document.sections:
                lines = document.lines(section.start, section.stop) - 1
                name = f"{joined(*origin)}#{section.anchor}"
                found[section] = SourceSection(name, *origin, plain(section.title), lines)
    return found


def _of_itself(bundle: Path) -> Iterator[SectionMap]:
    library = scan_library(bundle)
    for skill in library.skills:
        with suppress(JurorError):  # What cannot be read has no sections.
            source = read_skill(library, skill)
            sections = source_sections(source)
            files = {
                joined(skill, path): [
                    LineRange(
                        doc.blocks[s.start].first, doc.blocks[s.stop - 1].last, sections[s].id
                    )
                    for s in doc.sections
                ]
                for path, doc in source.documents.items()
            }
            yield SectionMap(list(sections.values()), files)


def _from_manifests(evidence: Path) -> Iterator[SectionMap]:
    path = evidence / INDEX
    try:
        for skill in json.loads(read_text(path))["skills"]:
            path = evidence / skill / MANIFEST
            manifest = json.loads(read_text(path, _MANIFEST_BYTES))
            files = {name: [LineRange(**r) for r in rs] for name, rs in manifest["files"].items()}
            yield SectionMap([SourceSection(**each) for each in manifest["sections"]], files)
    except (ValueError, KeyError, TypeError) as error:
        raise JurorError(f"{path}: is damaged. Build the variants again.") from error
