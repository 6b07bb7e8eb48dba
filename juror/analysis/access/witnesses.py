"""Set the file system's account of a trial beside the trajectory's."""

from collections.abc import Sequence
from dataclasses import replace

from juror.analysis.access.model import Access, AccessKind, SeenBy, TrajectoryAccesses
from juror.analysis.access.output import CallOutput, share_of
from juror.analysis.catalog import Catalog, Resource
from juror.trajectories.artifacts import Witness, WitnessedFile
from juror.trajectories.timeline import Call, Turn

#: juror's own agents open nothing unasked. Any other may read these files when it starts.
_AGENTS_WITHOUT_SCAN = ("builtin", "reader", "oracle", "nop")
_SCANNED = ("skill.md", "agents/openai.yaml")
#: Agents list each skill's description. Only more of SKILL.md than that shows that it was opened.
_MORE_THAN_A_LISTING = 0.5


def records_reads(witness: Witness | None) -> bool:
    return witness is not None and any(file.read is not None for file in witness.files)


def cross_examine(
    account: TrajectoryAccesses,
    witness: Witness,
    catalog: Catalog,
    agent: str,
    turns: Sequence[Turn],
) -> list[Access]:
    """Confirm or refute the trajectory's accesses, and add those that no command names."""
    copies: dict[Resource, list[WitnessedFile]] = {}
    for file in witness.files:
        if resource := catalog.resources.get(file.source):
            copies.setdefault(resource, []).append(file)
    read = {resource: _was_read(files) for resource, files in copies.items()}
    scanned = {
        resource
        for resource in copies
        if read[resource]
        and agent not in _AGENTS_WITHOUT_SCAN
        and resource.path.lower() in _SCANNED
    }
    read |= dict.fromkeys(scanned)
    changed = {resource: any(file.changed for file in files) for resource, files in copies.items()}
    accesses = [
        _weighed(access, (changed if access.kind is AccessKind.EDIT else read).get(access.resource))
        for access in account.accesses
    ]
    reached = {access.resource for access in accesses if access.succeeded}
    edited = {a.resource for a in accesses if a.succeeded and a.kind is AccessKind.EDIT}
    screen = _Screen(turns, accesses)
    for resource in copies:
        if changed[resource] and resource not in edited:
            accesses.append(
                Access(resource, AccessKind.EDIT, witness=SeenBy.FILESYSTEM, filesystem=True)
            )
        elif read[resource] and resource not in reached | account.swept:
            accesses.append(_unnamed(resource, account, screen.find(resource, catalog)))
        elif resource in scanned - reached:
            shown = screen.find(resource, catalog)
            accesses += [shown] if shown and (shown.shown or 0) > _MORE_THAN_A_LISTING else []
    return sorted(
        accesses, key=lambda access: access.turn.number if access.turn else len(turns) + 1
    )


class _Screen:
    """All that the model was shown, but for what the known accesses account for."""

    def __init__(self, turns: Sequence[Turn], accesses: Sequence[Access]) -> None:
        explained = {access.call for access in accesses if access.lines}
        self._outputs: list[tuple[Turn, Call | None, CallOutput]] = []
        for turn in turns:
            if not turn.by_agent:
                self._outputs.append((turn, None, CallOutput(turn.text)))
            self._outputs += [(turn, c, CallOutput.of(c)) for c in turn.calls if c not in explained]

    def find(self, resource: Resource, catalog: Catalog) -> Access | None:
        """The reading that showed most of a file."""
        file = catalog.lines(resource) or ()
        readings = [
            Access(resource, AccessKind.READ, True, turn, call, lines=lines, text=output.text)
            for turn, call, output in self._outputs
            if (lines := output.lines_of(file))
        ]
        best = max(readings, key=lambda reading: len(reading.lines), default=None)
        return best and replace(best, shown=share_of(file, best.lines))


def _was_read(copies: Sequence[WitnessedFile]) -> bool | None:
    if any(file.read for file in copies):
        return True
    return None if any(file.read is None for file in copies) else False


def _weighed(access: Access, confirmed: bool | None) -> Access:
    access = replace(access, filesystem=confirmed)
    if access.succeeded and confirmed:
        return replace(access, witness=SeenBy.BOTH)
    # Text on the screen outweighs a time stamp, an edit may have been undone, and Python may
    # import a module from its compiled copy.
    if (
        confirmed is False
        and not access.lines
        and access.kind not in (AccessKind.EDIT, AccessKind.IMPORT)
    ):
        return replace(access, succeeded=False, refuted=access.succeeded, shown=None)
    return access


def _unnamed(resource: Resource, account: TrajectoryAccesses, shown: Access | None) -> Access:
    """A read that no access explains. A doubtful one, or the file's text, may give it a step."""
    if placed := next((a for a in account.doubtful if a.resource == resource), shown):
        return replace(placed, witness=SeenBy.BOTH, filesystem=True)
    kind = AccessKind.IMPORT if resource.path.endswith(".py") else AccessKind.READ
    return Access(resource, kind, witness=SeenBy.FILESYSTEM, filesystem=True, shown=0.0)
