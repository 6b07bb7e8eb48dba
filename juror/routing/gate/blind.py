"""A blind set is evidence only if nothing else has ever been done with it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from juror.errors import JurorError
from juror.report.numbers import counted
from juror.routing.benchmark import Benchmark
from juror.routing.gate.folder import HELD_OUT, TRAINING
from juror.routing.gate.ledger import ReleaseLedger
from juror.routing.gate.measuring import Release
from juror.routing.gate.prompts import copies, prompt_key
from juror.routing.gate.records import GateStage
from juror.routing.library import some


def require_unseen(
    blind: Benchmark, release: Release, ledger: ReleaseLedger, evaluated: Iterable[str]
) -> None:
    """``evaluated`` are the prompts of the routing runs in the database."""
    for tasks, use in _uses(blind, release, ledger, evaluated):
        if tasks:
            raise JurorError(
                f"{blind.name}: is no blind set. The prompt of {counted(len(tasks), 'task')} "
                f"{use}: {some(tasks)}. Replace them with new prompts."
            )


def _uses(
    blind: Benchmark, release: Release, ledger: ReleaseLedger, evaluated: Iterable[str]
) -> Iterator[tuple[list[str], str]]:
    keys = {task.id: prompt_key(task.prompt) for task in blind.tasks}

    def among(known: Iterable[str]) -> list[str]:
        taken = set(known)
        return [task for task, key in keys.items() if key in taken]

    repeated = (key for key, count in Counter(keys.values()).items() if count > 1)
    yield among(repeated), "is in it more than once"
    for name, role in [(TRAINING, "training data"), (HELD_OUT, "pilot")]:
        prompts = (task.prompt for task in release.folder.tasks(name))
        yield copies(blind.tasks, prompts), f"is, or nearly is, in this release's {role}"
    for entry in ledger.entries():
        if entry.stage is not GateStage.BLIND:
            yield among(entry.training), f"was training data of release {entry.release}"
            yield among(entry.held_out), f"was in the pilot of release {entry.release}"
        elif entry.release != release.manifest.id:
            yield among(entry.held_out), f"was in the blind set of release {entry.release}"
    yield copies(blind.tasks, evaluated), "is, or nearly is, in a routing run in the database"
