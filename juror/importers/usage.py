"""Count, from agents' own session logs, how often each skill was offered and how often used.

Sessions are read one at a time, and nothing of them is stored.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from juror.analysis.trial import examine
from juror.errors import JurorError
from juror.events import Observer
from juror.files import LITTER, list_files
from juror.importers.staging import LOG_SUFFIXES
from juror.skills.find import find_skills
from juror.skills.load import load_skill
from juror.trajectories.atif import Trajectory
from juror.trajectories.logs.sessions import LogFile, group_sessions, recognise

_CHARACTERS_PER_TOKEN = 4
_REFERENCE = re.compile(r"(?<![\w/.-])(?:\./)?((?:references?|docs)/[\w./-]+\.md)\b")


@dataclass(frozen=True)
class SkillUsage:
    skill: str
    #: These two count sessions. One that used a skill was offered it, even if its log does not say.
    offered: int
    used: int
    #: About how many tokens its entry adds to each session; ``None`` if no log or folder has it.
    listing_tokens: int | None
    #: ``None`` if it is not known which references it has.
    references_unopened: list[str] | None


class _Tally:
    def __init__(self) -> None:
        self.offered: Counter[str] = Counter()
        self.used: Counter[str] = Counter()
        self.entry_lengths: dict[str, int] = {}
        self.references: dict[str, set[str]] = {}
        self.opened: dict[str, set[str]] = {}
        self.without_list = 0

    def add(self, trajectory: Trajectory) -> None:
        listed = (trajectory.extra or {}).get("skills_offered") or {}
        self.without_list += not listed
        # A plugin's skill is listed as PLUGIN:SKILL, and its files lie under SKILL.
        names = {name.rpartition(":")[2]: name for name in listed} | {name: name for name in listed}
        used = set()
        for access in examine(trajectory, None, None).accesses:
            if access.succeeded and not access.wholesale:
                folder = posixpath.basename(access.resource.skill)
                used.add(skill := names.get(folder, folder))
                self.opened.setdefault(skill, set()).add(access.resource.path.lower())
                if access.resource.is_root and access.text:
                    self.references.setdefault(skill, set()).update(_REFERENCE.findall(access.text))
        self.offered.update({*listed, *used})
        self.used.update(used)
        self.entry_lengths |= {name: len(entry) for name, entry in listed.items() if entry}

    def add_folder(self, folder: Path) -> None:
        """What the logs may lack: the skill's description, and all of its references."""
        skill = load_skill(folder)
        own = (folder.name, skill.name)
        for name in (name for name in self.offered if name.rpartition(":")[2] in own):
            self.entry_lengths.setdefault(name, len(f"- {name}: {skill.description}"))
            prose = {path for path in list_files(folder) if path.lower().endswith(".md")}
            named = {path for path in prose if path.lower() in skill.body.lower()}
            self.references[name] = named - {skill.entry} | set(filter(_REFERENCE.fullmatch, prose))

    def row(self, skill: str) -> SkillUsage:
        length, opened = self.entry_lengths.get(skill), self.opened.get(skill, ())
        unopened = None
        if skill in self.references:
            unopened = sorted(each for each in self.references[skill] if each.lower() not in opened)
        tokens = None if length is None else -(-length // _CHARACTERS_PER_TOKEN)
        return SkillUsage(skill, self.offered[skill], self.used[skill], tokens, unopened)


def count_usage(
    paths: Sequence[Path], skill_folders: Sequence[Path], observer: Observer
) -> tuple[list[SkillUsage], int]:
    """The skills, the most used first, and how many sessions were read."""
    tally, sessions = _Tally(), 0
    found = group_sessions(_logs(paths, observer.warn))
    for done, session in enumerate(found):
        observer.stage("Reading sessions", len(found), done)
        try:
            trajectory, _ = session.read()
        except JurorError as error:
            observer.warn(f"left out: {error}")
            continue
        tally.add(trajectory)
        sessions += 1
    if not sessions:
        raise JurorError(f"{paths[0]}: no session log of Claude Code or Codex was found.")
    if tally.without_list:
        observer.warn(
            f"{tally.without_list} of {sessions} sessions record no list of skills, so they count "
            "as offering only what they used"
        )
    for folder in (each for root in skill_folders for each in find_skills(root)):
        tally.add_folder(folder)
    rows = sorted(
        map(tally.row, tally.offered), key=lambda row: (-row.used, -row.offered, row.skill)
    )
    return rows, sessions


def _logs(paths: Sequence[Path], warn: Callable[[str], None]) -> Iterator[LogFile]:
    for file in dict.fromkeys(
        file.resolve() for path in paths for file in _files(path.expanduser())
    ):
        try:
            yield from filter(None, [recognise(file)])
        except JurorError as error:
            warn(f"left out: {error}")


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise JurorError(f"{path}: no such file or folder.")
    if path.is_file():
        yield path
    for folder, children, names in os.walk(path):
        children[:] = sorted(set(children) - LITTER - {"node_modules"})
        found = (Path(folder, name) for name in sorted(names))
        yield from (
            each for each in found if each.suffix.lower() in LOG_SUFFIXES and each.is_file()
        )
