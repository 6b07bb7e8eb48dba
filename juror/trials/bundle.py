"""The skills of one condition, as the files that a sandbox must hold."""

from dataclasses import dataclass, field
from pathlib import Path

from juror.files import LITTER, file_hash, list_files
from juror.skills.find import find_skills
from juror.skills.load import load_skill


@dataclass(frozen=True)
class SkillCard:
    name: str
    description: str
    #: Its ``SKILL.md``, relative to the bundle.
    entry: str


@dataclass(frozen=True)
class Bundle:
    """A folder of skills. The empty bundle is the condition ``none``."""

    folder: Path = Path()
    #: The SHA-256 of each file, by relative path.
    files: dict[str, str] = field(default_factory=dict)
    skills: tuple[SkillCard, ...] = ()

    @classmethod
    def read(cls, folder: Path | None) -> "Bundle":
        if folder is None:
            return cls()
        files = {name: file_hash(folder / name).hex() for name in list_files(folder)}
        cards = []
        for path in find_skills(folder):
            skill = load_skill(path)
            entry = (path / skill.entry).relative_to(folder).as_posix()
            cards.append(SkillCard(skill.name, skill.description, entry))
        return cls(folder, files, tuple(cards))

    def under(self, subfolder: str) -> list[str]:
        """The files below a folder of the bundle, relative to it; ``""`` is the whole bundle."""
        prefix = f"{subfolder}/" if subfolder else ""
        return [name.removeprefix(prefix) for name in self.files if name.startswith(prefix)]

    def entries(self, subfolder: str) -> list[str]:
        """What lies directly in a folder of the bundle, links included."""
        paths = (self.folder / subfolder).iterdir() if self.under(subfolder) else ()
        return sorted(path.name for path in paths if path.name not in LITTER)
