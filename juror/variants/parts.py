"""The parts of a folder of skills that can be left out one by one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from juror.files import read_text
from juror.skills.document import plain
from juror.skills.library import read_skill, scan_library
from juror.skills.prose import is_helper
from juror.variants.layout import Paradigm
from juror.variants.transforms.subset import without

_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Part:
    """A section of ``SKILL.md`` without its subsections, a whole reference, or a helper."""

    skill: str
    path: str
    #: These two are ``None`` for a whole file.
    anchor: str | None
    heading: str | None
    text: str

    @property
    def name(self) -> str:
        """As ``without`` takes it."""
        return self.path if self.anchor is None else f"{self.path}#{self.anchor}"

    @property
    def id(self) -> str:
        return f"{self.skill}/{self.name}"

    @property
    def tokens(self) -> int:
        return -(-len(self.text) // _CHARACTERS_PER_TOKEN)


def parts_of(folder: Path) -> Iterator[Part]:
    library = scan_library(folder)
    for skill in library.skills:
        source = read_skill(library, skill)
        for path, document in source.documents.items():
            file = read_text(folder / skill / path)
            if path.lower() != "skill.md":
                yield Part(skill, path, None, None, file)
                continue
            for section in document.sections:
                if section.stop - section.start > bool(section.level):
                    first, last = document.blocks[section.start], document.blocks[section.stop - 1]
                    text = "\n".join(file.split("\n")[first.first - 1 : last.last])
                    yield Part(skill, path, section.anchor, plain(section.title), text)
        for path, asset in source.assets.items():
            if is_helper(path, asset):
                yield Part(skill, path, None, None, read_text(folder / skill / path))


def without_parts(parts: Iterable[Part]) -> Paradigm:
    by_skill: dict[str, set[str]] = {}
    for part in parts:
        by_skill.setdefault(part.skill, set()).add(part.name)
    return without(by_skill)
