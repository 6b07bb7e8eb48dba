"""Which skills each arm of a study gets."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.study.versions import OwnSkills, freeze_versions, locate_versions
from juror.variants.layout import Paradigm
from juror.variants.paradigms import PARADIGMS, is_import_path, load_paradigm

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")


class Unchanged(Enum):
    """The two conditions that need nothing built."""

    NONE = auto()
    SOURCE = auto()


@dataclass(frozen=True)
class Condition:
    name: str
    #: What a task's skills become: nothing, themselves, a transform of them, or the user's own.
    skills: Unchanged | Paradigm | OwnSkills
    #: What stood after ``NAME=``, in a form that means the same from any folder and at any HEAD.
    origin: str | None = None

    @property
    def spec(self) -> str:
        """How to ask for this condition again."""
        return f"{self.name}={self.origin}" if self.origin else self.name

    def own_folder(self, task: str) -> Path | None:
        """The user's own skills for a task, if this condition has such."""
        return self.skills.folder_for(task) if isinstance(self.skills, OwnSkills) else None


def parse_conditions(settings: Settings) -> tuple[Condition, ...]:
    """Check the conditions, and take a copy of each ``NAME=PATH`` version as it is now."""
    if not settings.conditions:
        raise JurorError("--conditions: name at least one, such as none,flat,pd.")
    specs = [_split(spec) for spec in settings.conditions]
    for name, count in Counter(name.lower() for name, _ in specs).items():
        if count > 1:
            raise JurorError(f"--conditions: '{name}' is given {count} times. Name each once.")
    places = {name: place for name, place in specs if place and not _names_paradigm(place)}
    versions = locate_versions(places, settings)
    frozen = freeze_versions(versions, settings) if versions else {}
    return tuple(
        Condition(name, frozen[name], str(versions[name])) if name in frozen else _made(name, place)
        for name, place in specs
    )


def _names_paradigm(place: str) -> bool:
    return is_import_path(place) and not Path(place).expanduser().is_dir()


def _made(name: str, import_path: str | None) -> Condition:
    if import_path is None:
        return Condition(name, PARADIGMS.get(name) or Unchanged[name.upper()])
    file, _, attribute = import_path.rpartition(":")
    if file.endswith(".py"):
        import_path = f"{Path(file).expanduser().resolve()}:{attribute}"
    return Condition(name, load_paradigm(import_path), import_path)


def _split(spec: str) -> tuple[str, str | None]:
    name, own, place = (part.strip() for part in spec.partition("="))
    known = ["none", "source", *PARADIGMS]
    if not own:
        if name.lower() not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f" Did you mean '{close[0]}'?" if close else ""
            raise JurorError(
                f"--conditions: unknown condition '{name}'.{hint} "
                f"Choose from {', '.join(known)}, or give your own as NAME=PATH or "
                "NAME=file.py:PARADIGM."
            )
        return name.lower(), None
    if name.lower() in known:
        raise JurorError(f"--conditions: '{name}' is built in. Give '{place}' another name.")
    if not _NAME.fullmatch(name):
        raise JurorError(
            f"--conditions: '{name}' cannot name a condition. "
            "Use up to 40 letters, digits, '-', '_' and '.', starting with a letter or a digit."
        )
    if not place:
        raise JurorError(f"--conditions: '{spec}' lacks a folder or a git revision after '='.")
    return name, place
