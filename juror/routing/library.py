"""The skills that a router chooses among, and their ids.

A skill's id is its folder's name. Folders of one name and one text are copies of one skill.
Folders of one name and different texts are versions, each with an id of the form ``NAME@PLACE``.
"""

import difflib
import hashlib
import json
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath

from juror.errors import JurorError
from juror.report.numbers import counted

#: The folders that may be skills but cannot be read, each with a message that names the cause.
Unread = dict[PurePath, str]


@dataclass(frozen=True)
class IndexedSkill:
    id: str
    name: str
    description: str
    body: str
    #: Where its copies were found, each from the name of its input folder down.
    places: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Of all that a router can read."""
        return fingerprint([self.name, self.description, self.body.strip()])


@dataclass(frozen=True)
class SkillLibrary:
    #: In the order of their ids, which is also how ties are broken.
    skills: tuple[IndexedSkill, ...]
    #: What was merged, renamed or passed over on the way.
    notes: tuple[str, ...] = ()
    #: Why each of the folders that could not be read was not, by the folder's name.
    unread: dict[str, str] = field(default_factory=dict, compare=False)

    def __len__(self) -> int:
        return len(self.skills)

    def __getitem__(self, skill_id: str) -> IndexedSkill:
        return self.skills[self.positions[skill_id]]

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(skill.id for skill in self.skills)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {skill_id: position for position, skill_id in enumerate(self.ids)}

    @cached_property
    def digest(self) -> str:
        return fingerprint([(skill.id, skill.digest) for skill in self.skills])

    def versions(self, name: str) -> list[str]:
        """The ids that a folder's name may stand for."""
        if name in self.positions:
            return [name]
        return [each for each in self.ids if each.startswith(f"{name}@")]

    def id_of(self, found: IndexedSkill) -> str:
        """The id that ``assemble`` gave to one of the skills that it was given."""
        versions = self.versions(found.id)
        return next((each for each in versions if self[each].digest == found.digest), versions[0])

    def require(self, skill_id: str, source: object) -> None:
        if skill_id in self.positions:
            return
        if versions := self.versions(skill_id):
            raise JurorError(
                f"{source}: {len(versions)} different skills are named '{skill_id}'. "
                f"Name one of {some(versions)}, or use --merge-versions."
            )
        if cause := self.unread.get(skill_id):
            raise JurorError(f"{source}: the skill '{skill_id}' was left out. {cause}")
        close = difflib.get_close_matches(skill_id.lower(), self.ids, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "A skill's id is its folder's name."
        raise JurorError(f"{source}: unknown skill '{skill_id}'. {hint}")


def assemble(
    found: Iterable[IndexedSkill], unread: Unread | None = None, *, merge_versions: bool = False
) -> SkillLibrary:
    """Make a library of skills whose ids are still their folders' names."""
    unread = unread or {}
    named: dict[str, dict[str, list[IndexedSkill]]] = defaultdict(lambda: defaultdict(list))
    for skill in found:
        named[skill.id][skill.digest].append(skill)
    skills: list[IndexedSkill] = []
    for by_text in named.values():
        versions = [_joined(copies) for copies in by_text.values()]
        if merge_versions or len(versions) == 1:
            skills.append(versions[0])
        else:
            skills += _told_apart(versions, taken=named.keys())
    skills.sort(key=lambda skill: skill.id)
    copied = [name for name, texts in named.items() if max(map(len, texts.values())) > 1]
    differing = [name for name, texts in named.items() if len(texts) > 1]
    said = _describe(skills, sorted(copied), sorted(differing), merge_versions)
    causes = {folder.name: cause for folder, cause in unread.items()}
    return SkillLibrary(tuple(skills), (*_left_out([*unread.values()]), *said), causes)


def fingerprint(value: object) -> str:
    """Of anything that JSON can hold."""
    return f"sha256:{hashlib.sha256(json.dumps(value).encode()).hexdigest()}"


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _joined(copies: list[IndexedSkill]) -> IndexedSkill:
    if len(copies) == 1:
        return copies[0]
    # The first place may name the skill, so it must not depend on the order of the inputs.
    places = {place for each in copies for place in each.places}
    return replace(copies[0], places=tuple(sorted(places, key=lambda each: ("/." in each, each))))


def _told_apart(versions: list[IndexedSkill], taken: Container[str]) -> list[IndexedSkill]:
    """Each is named for the nearest folder above it that is above none of the others."""
    ways = [PurePath(each.places[0] if each.places else "").parts[:-1] for each in versions]
    apart = []
    for number, version in enumerate(versions):
        others = {part for way in ways[:number] + ways[number + 1 :] for part in way}
        places = [part for part in reversed(ways[number]) if part not in others]
        # Nearly every skill lies in a folder of such a name, so it says nothing of where.
        places.sort(key=lambda part: part in ("skills", "environment"))
        ids = (f"{version.id}@{place}" for place in [*places, version.digest[7:15]])
        apart.append(replace(version, id=next(each for each in ids if each not in taken)))
    return apart


def _left_out(causes: list[str]) -> list[str]:
    if len(causes) <= 3:
        return [f"Left out: {cause}" for cause in causes]
    return [f"Left out {counted(len(causes), 'unreadable skill')}, such as {causes[0]}"]


def _describe(
    skills: list[IndexedSkill], copied: list[str], differing: list[str], merged: bool
) -> Iterable[str]:
    if copied:
        yield (
            "Folders with the same name and text count as one skill "
            f"({counted(len(copied), 'name')}: {some(copied)})."
        )
    if differing:
        rule = (
            "one skill, read from the first found"
            if merged
            else "different skills, with ids of the form NAME@PLACE"
        )
        yield (
            f"Folders with the same name and different texts count as {rule} "
            f"({counted(len(differing), 'name')}: {some(differing)})."
        )
    twins = defaultdict(list)
    for skill in skills:
        twins[skill.digest].append(skill.id)
    if groups := [" = ".join(ids) for ids in twins.values() if len(ids) > 1]:
        yield (
            "Folders with the same text and different names count apart, and always tie "
            f"({counted(len(groups), 'group')}: {some(groups, 3)})."
        )
