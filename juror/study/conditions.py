"""Which skills each arm of a study gets."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from juror.errors import JurorError
from juror.settings import Settings
from juror.study.versions import freeze_versions, locate_versions
from juror.variants.paradigms import PARADIGMS

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")


@dataclass(frozen=True)
class Condition:
    name: str
    kind: Literal["none", "source", "paradigm", "own"]
    #: For ``own``: a frozen folder that holds one folder for each skill.
    skills: Path | None = None
    #: For ``own``: ``PATH`` or ``PATH@COMMIT``, which means the same from any folder.
    origin: str | None = None

    @property
    def spec(self) -> str:
        """How to ask for this condition again, wherever one stands and whatever HEAD is."""
        return f"{self.name}={self.origin}" if self.origin else self.name


def parse_conditions(settings: Settings) -> list[Condition]:
    """Check the conditions, and take a copy of each ``NAME=PATH`` version as it is now."""
    if not settings.conditions:
        raise JurorError("--conditions: name at least one, such as none,flat,pd.")
    specs = [_split(spec) for spec in settings.conditions]
    for name, count in Counter(name.lower() for name, _ in specs).items():
        if count > 1:
            raise JurorError(f"--conditions: '{name}' is given {count} times. Name each once.")
    versions = locate_versions({name: place for name, place in specs if place}, settings.tasks)
    frozen = freeze_versions(versions, settings) if versions else {}
    return [
        Condition(name, "own", frozen[name], str(versions[name])) if place else _built_in(name)
        for name, place in specs
    ]


def _built_in(name: str) -> Condition:
    if name == "none":
        return Condition(name, "none")
    return Condition(name, "source" if name == "source" else "paradigm")


def _split(spec: str) -> tuple[str, str | None]:
    name, own, place = (part.strip() for part in spec.partition("="))
    known = ["none", "source", *PARADIGMS]
    if not own:
        if name.lower() not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f" Did you mean '{close[0]}'?" if close else ""
            raise JurorError(
                f"--conditions: unknown condition '{name}'.{hint} "
                f"Choose from {', '.join(known)}, or give your own skill as NAME=PATH."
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
