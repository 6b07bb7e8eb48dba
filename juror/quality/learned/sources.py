"""Read folders of skills, and deal them out whole to training, validation and testing."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from juror.errors import JurorError
from juror.events import Observer
from juror.quality.learned.corpus import SKILL_CHARACTERS, Source, Splits, Text, texts_of
from juror.quality.learned.windows import body_windows, description_windows
from juror.skills.find import search_skills
from juror.skills.load import folder_name, load_skill

_SHORTEST_BODY = 300
_SHARES = (0.5, 0.25, 0.25)

_Found = dict[Path, Text]


def read_splits(
    folders: Sequence[Path],
    validation: Sequence[Path],
    test: Sequence[Path],
    observer: Observer,
    calibration: Sequence[Path] = (),
) -> Splits:
    """Each folder is a source. ``folders`` also fill validation or test, if it is not given."""
    every = [*folders, *validation, *test, *calibration]
    for first, second in combinations(every, 2):
        one, other = first.resolve(), second.resolve()
        if one.is_relative_to(other) or other.is_relative_to(one):
            raise JurorError(f"{first} and {second} overlap. Give each skill once.")
    found = {folder: _read(folder, observer) for folder in every}
    splits = [[], *([_source(each, found[each]) for each in some] for some in (validation, test))]
    unfilled = [at for at, split in enumerate(splits) if not split]
    groups = {folder: found[folder] for folder in folders}
    if len(groups) < len(unfilled):
        groups = _subdivided(groups, len(unfilled), observer)
    sources = [_source(folder, skills) for folder, skills in groups.items()]
    for source in sorted(sources, key=lambda each: (-len(each.texts), each.name)):
        neediest = min(unfilled, key=lambda at: len(texts_of(splits[at])) / _SHARES[at])
        splits[neediest].append(source)
    more = [_source(each, found[each]) for each in calibration]
    return Splits(splits[0], splits[1], splits[2], more)


def _read(folder: Path, observer: Observer) -> _Found:
    search, found = search_skills(folder), _Found()
    problems = list(search.refused.values())
    for path in search.skills:
        try:
            skill = load_skill(path)
        except JurorError as error:
            problems.append(str(error))
            continue
        room = SKILL_CHARACTERS - len(skill.description)
        has_text = description_windows(skill.description) and body_windows(skill.body[:room])
        if has_text and _SHORTEST_BODY <= len(skill.body) <= room:
            found[path] = Text(skill.description, skill.body)
        else:
            problems.append(f"{path}: has no description, or too short or long a body.")
    if not found:
        raise JurorError(
            f"{folder}: holds no skill with a description and a body of {_SHORTEST_BODY} "
            "characters or more. Give a folder of skills."
        )
    if problems:
        observer.warn(f"{folder}: {len(problems)} left out, such as {problems[0]}")
    return found


def _source(folder: Path, skills: _Found) -> Source:
    """In an order that is fixed but arbitrary, so that the first few are a fair sample."""
    return Source(folder_name(folder), tuple(sorted(set(skills.values()), key=lambda t: t.key)))


def _subdivided(groups: dict[Path, _Found], fewest: int, observer: Observer) -> dict[Path, _Found]:
    """Go down from the folders until there are enough of them."""
    while len(groups) < fewest:
        finer: defaultdict[Path, _Found] = defaultdict(dict)
        for folder, skills in groups.items():
            for path, text in skills.items():
                finer[folder.joinpath(*path.relative_to(folder).parts[:1])][path] = text
        if finer.keys() == groups.keys():
            raise JurorError("there are too few skills to train, validate and test on. Give more.")
        groups = dict(finer)
    if not all((folder / ".git").exists() for folder in groups):
        observer.warn(
            f"{len(groups)} subfolders are taken as the sources. If they share authors, the test "
            "figures will be too good; give each repository as a folder of its own."
        )
    return groups
