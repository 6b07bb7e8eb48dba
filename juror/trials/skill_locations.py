"""Work out where an image holds a task's skills, from the files that were found in it.

Dockerfiles copy skills to many locations and in many ways, so juror reads the built image and not
the Dockerfile: a skill is wherever its ``SKILL.md`` is.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping

from pydantic import BaseModel

from juror.trials.bundle import Bundle

#: Folders in which agents look for skills on their own.
_AGENT_FOLDER = re.compile(r"/(\.[\w-]+|etc/codex|\.config/[\w-]+)/skills?/")
#: A copy in one of these belongs to installed software, which is the same in every condition.
_INSTALLED = re.compile(r"/(site-packages|dist-packages|node_modules)/|^/usr/(share|lib)/")
_LICENCE = re.compile(r"(^|/)(licen[cs]e|copying|notice)[^/]*$", re.IGNORECASE)


class SkillLocation(BaseModel, frozen=True):
    """A folder in the sandbox that mirrors a folder of the bundle."""

    path: str
    #: The folder of the bundle; ``""`` for all of it.
    source: str = ""
    #: Its entries that also hold other files, such as a skill's ``node_modules``.
    shared: tuple[str, ...] = ()
    #: Starts as an empty file system of its own.
    blank: bool = False


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_entry(path: str) -> bool:
    return posixpath.basename(path).lower() == "skill.md"


def is_licence(path: str) -> bool:
    return bool(_LICENCE.search(path))


def find_locations(found: Mapping[str, str], source: Bundle) -> list[SkillLocation]:
    """The outermost folders that hold the bundle or one of its skills.

    ``found`` maps paths in the image to hashes. A skill is known by its content, or else by its
    folder's name, in case the build edited it.
    """
    entries = [name for name in source.files if is_entry(name)]
    locations = set()
    for path in filter(is_entry, found):
        named = [entry for entry in entries if path.endswith(f"/{entry}")]
        same = [entry for entry in entries if source.files[entry] == found[path]]
        if not (entry := max(named, key=len, default=same[0] if same else None)):
            continue
        root = path.removesuffix(f"/{entry}")
        if named and all(f"{root}/{other}" in found for other in entries):
            locations.add(SkillLocation(path=root or "/"))
        else:
            locations.add(
                SkillLocation(path=posixpath.dirname(path), source=posixpath.dirname(entry))
            )
    mirrored = {
        posixpath.join(location.path, name): location
        for location in sorted(locations, key=lambda location: -len(location.path))
        for name in source.under(location.source)
        if is_entry(name)
    }
    return sorted(set(mirrored.values()), key=lambda location: location.path)


def find_copies(
    found: Mapping[str, str],
    source: Bundle,
    locations: Iterable[SkillLocation],
    task_data: Collection[str],
) -> dict[str, str]:
    """Single files of the skills that lie elsewhere: their paths, and the file that each is.

    A file that the task also ships outside its skills (``task_data`` has the hashes) is the
    task's input, and stays in every condition.
    """
    mirrored = mirrored_files(source, locations)
    by_hash = {
        digest: name
        for name, digest in source.files.items()
        if not is_licence(name) and digest not in task_data
    }
    return {
        path: by_hash[digest]
        for path, digest in sorted(found.items())
        if digest in by_hash and path not in mirrored and not _INSTALLED.search(path)
    }


def find_unrelated_skills(
    found: Iterable[str], source: Bundle, locations: Iterable[SkillLocation]
) -> list[str]:
    """Skills that are not the task's but lie where an agent would find them."""
    mirrored = mirrored_files(source, locations)
    return sorted(
        path if _INSTALLED.search(path) else posixpath.dirname(path)
        for path in found
        if is_entry(path) and path not in mirrored and _AGENT_FOLDER.search(path)
    )


def shared_entries(location: SkillLocation, held: Iterable[str], source: Bundle) -> tuple[str, ...]:
    """Which entries of a place hold something that is not the bundle's."""
    own = set(source.under(location.source))
    return tuple(sorted({name.split("/")[0] for name in held if name not in own}))


def mirrored_files(source: Bundle, locations: Iterable[SkillLocation]) -> set[str]:
    return {posixpath.join(p.path, name) for p in locations for name in source.under(p.source)}
