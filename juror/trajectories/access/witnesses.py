"""Set the file system's account of a trial beside the trajectory's."""

from collections.abc import Sequence
from dataclasses import replace

from juror.trajectories.access.model import Access, Account, Kind, SeenBy
from juror.trajectories.access.output import Output, share_of
from juror.trajectories.artifacts import Witness, WitnessedFile
from juror.trajectories.catalog import Catalog, Resource
from juror.trajectories.timeline import Turn

#: juror's own agents open nothing unasked. Any other may read these files when it starts.
_AGENTS_WITHOUT_SCAN = ("builtin", "reader", "oracle", "nop")
_SCANNED = ("skill.md", "agents/openai.yaml")


def records_reads(witness: Witness | None) -> bool:
    return witness is not None and any(file.read is not None for file in witness.files)


def cross_examine(
    account: Account, witness: Witness, catalog: Catalog, agent: str, turns: Sequence[Turn]
) -> list[Access]:
    """Confirm or refute the trajectory's accesses, and add those that no command names."""
    copies: dict[Resource, list[WitnessedFile]] = {}
    for file in witness.files:
        if resource := catalog.resources.get(file.source):
            copies.setdefault(resource, []).append(file)
    read = {resource: _was_read(resource, files, agent) for resource, files in copies.items()}
    changed = {resource: any(file.changed for file in files) for resource, files in copies.items()}
    accesses = [
        _weighed(access, (changed if access.kind is Kind.EDIT else read).get(access.resource))
        for access in account.accesses
    ]
    reached = {access.resource for access in accesses if access.succeeded}
    edited = {a.resource for a in accesses if a.succeeded and a.kind is Kind.EDIT}
    for resource in copies:
        if changed[resource] and resource not in edited:
            accesses.append(Access(resource, Kind.EDIT, witness=SeenBy.FILESYSTEM, filesystem=True))
        elif read[resource] and resource not in reached | account.swept:
            accesses.append(_unnamed(resource, account, catalog, turns))
    return sorted(
        accesses, key=lambda access: access.turn.number if access.turn else len(turns) + 1
    )


def _was_read(resource: Resource, copies: Sequence[WitnessedFile], agent: str) -> bool | None:
    if any(file.read for file in copies):
        scanned = agent not in _AGENTS_WITHOUT_SCAN and resource.path.lower() in _SCANNED
        return None if scanned else True
    return None if any(file.read is None for file in copies) else False


def _weighed(access: Access, confirmed: bool | None) -> Access:
    access = replace(access, filesystem=confirmed)
    if access.succeeded and confirmed:
        return replace(access, witness=SeenBy.BOTH)
    # Text on the screen outweighs a time stamp, and an edit may have been undone.
    if confirmed is False and not access.lines and access.kind is not Kind.EDIT:
        return replace(access, succeeded=False, refuted=access.succeeded, shown=None)
    return access


def _unnamed(
    resource: Resource, account: Account, catalog: Catalog, turns: Sequence[Turn]
) -> Access:
    """A read that the commands do not explain. A doubtful one, or the file's text, may place it."""
    for access in account.doubtful:
        if access.resource == resource:
            return replace(access, witness=SeenBy.BOTH, filesystem=True)
    file = catalog.lines(resource) or ()
    is_module = resource.path.endswith(".py")
    access = Access(resource, Kind.IMPORT if is_module else Kind.READ, filesystem=True)
    explained = {other.call for other in account.accesses if other.lines}
    for turn in turns:
        for call in turn.calls:
            output = Output(call)
            if call not in explained and (lines := output.lines_of(file)):
                placed = replace(access, kind=Kind.READ, turn=turn, call=call, witness=SeenBy.BOTH)
                return replace(placed, lines=lines, shown=share_of(file, lines), text=output.text)
    return replace(access, witness=SeenBy.FILESYSTEM, shown=0.0)
