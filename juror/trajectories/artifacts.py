"""The files that one attempt at a trial leaves behind."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel


@dataclass(frozen=True)
class TrialPaths:
    folder: Path

    @property
    def trajectory(self) -> Path:
        return self.folder / "trajectory.json"

    @property
    def witness(self) -> Path:
        return self.folder / "witness.json"

    @property
    def agent_logs(self) -> Path:
        return self.folder / "agent"

    def verifier(self, run: int) -> Path:
        """The output and files of the verifier's first, second, ... run."""
        return self.folder / ("verifier" if run == 1 else f"verifier-{run}")


class WitnessedFile(BaseModel):
    """One copy of a skill file, as the sandbox's file system saw it when the agent had stopped."""

    #: In the sandbox.
    path: str
    #: In the condition's folder of skills, such as ``pdf/scripts/fill.py``.
    source: str
    #: ``None`` where the file system records no reads, or the file is gone.
    read: bool | None
    #: Seconds from the agent's start to the latest read that the file system recorded.
    read_after: float | None = None
    #: Edited, replaced or removed.
    changed: bool = False


class Witness(BaseModel):
    files: list[WitnessedFile]
