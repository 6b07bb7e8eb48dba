"""What a skill's files show with no model: their defects, and the size of each part."""

from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.events import Observer
from juror.quality.defects import Defect, find_defects
from juror.skills.library import open_library, read_skill
from juror.variants.parts import parts_of


@dataclass(frozen=True)
class PartSize:
    path: str
    #: Of a section of ``SKILL.md``; ``None`` for a whole reference or helper.
    heading: str | None
    tokens: int


@dataclass(frozen=True)
class Inspection:
    """The fields are keys of ``juror score --json``."""

    #: ``None`` if the files could not be read.
    defects: list[Defect] | None
    parts: list[PartSize] | None


def inspect_skill(folder: Path) -> Inspection:
    """A skill inside this one is inspected on its own."""
    if "." not in (library := open_library(folder)).skills:
        raise JurorError(library.passed_over[0])
    defects = find_defects(read_skill(library, "."))
    own = (part for part in parts_of(folder) if part.skill == ".")
    return Inspection(defects, [PartSize(part.path, part.heading, part.tokens) for part in own])


def inspect_all(folders: list[Path], observer: Observer) -> tuple[list[Inspection], list[str]]:
    """Also the reasons why some could not be inspected; these stop no other."""
    inspections, failures = [], []
    observer.stage("Checking files", len(folders))
    for folder in folders:
        try:
            inspections.append(inspect_skill(folder))
        except JurorError as error:
            inspections.append(Inspection(None, None))
            failures.append(f"not checked for defects: {error}")
        observer.advance()
    return inspections, failures
