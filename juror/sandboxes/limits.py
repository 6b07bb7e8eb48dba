"""Fit a task's limits to a host."""

from dataclasses import replace

from juror.sandboxes.base import Capacity
from juror.tasks.model import Limits


def fit(asked: Limits, host: Capacity) -> tuple[Limits, list[str]]:
    """The limits that will hold, and a note for each that had to be lowered.

    Few engines can enforce a storage limit, so none is ever set; the run records what was asked.
    """
    notes = []
    if asked.cpus > host.cpus:
        notes.append(f"CPUs lowered from {asked.cpus:g} to the host's {host.cpus}")
    if asked.memory_mb > host.memory_mb:
        notes.append(f"memory lowered from {asked.memory_mb} to the host's {host.memory_mb} MB")
    cpus, memory_mb = min(asked.cpus, host.cpus), min(asked.memory_mb, host.memory_mb)
    return replace(asked, cpus=cpus, memory_mb=memory_mb, storage_mb=None), notes
