"""What an access is."""

from dataclasses import dataclass
from enum import StrEnum

from juror.analysis.catalog import Resource
from juror.trajectories.timeline import Call, Turn

#: Raise it when the same trial could give other accesses, so that stored ones are found again.
DETECTOR_VERSION = "3"


class AccessKind(StrEnum):
    ACTIVATE = "activate"
    READ = "read"
    SEARCH = "search"
    EXECUTE = "execute"
    IMPORT = "import"
    COPY = "copy"
    EDIT = "edit"


class SeenBy(StrEnum):
    TRAJECTORY = "trajectory"
    FILESYSTEM = "filesystem"
    BOTH = "both"


@dataclass(frozen=True)
class Access:
    """One access to a resource, or one attempt at it."""

    resource: Resource
    kind: AccessKind
    succeeded: bool = True
    #: ``None`` if only the file system saw it.
    turn: Turn | None = None
    call: Call | None = None
    witness: SeenBy = SeenBy.TRAJECTORY
    #: Whether the file system saw it; ``None`` if it cannot say.
    filesystem: bool | None = None
    #: The lines that the model was shown, from 0, and their share of the file's text.
    lines: frozenset[int] = frozenset()
    shown: float | None = None
    #: What came back from the call, or the body of an activated skill.
    text: str = ""
    #: The trajectory has it succeed, and the file system shows that it did not.
    refuted: bool = False
    #: The file went to a program, and its text was not shown to the model.
    handed: bool = False
    #: Copied along with its whole folder: the agent never chose this file.
    wholesale: bool = False


@dataclass(frozen=True)
class TrajectoryAccesses:
    """What a trajectory says, before the file system is heard."""

    accesses: list[Access]
    #: Named in a branch that seems not to have run.
    doubtful: list[Access]
    #: Passed over by a search or a checksum of many files, which showed nothing of them.
    swept: set[Resource]
