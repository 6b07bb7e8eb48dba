"""Divide a benchmark into what may be trained on and what is held out."""

from dataclasses import dataclass, replace

from juror.errors import JurorError
from juror.report.numbers import counted
from juror.routing.benchmark import TEST, Benchmark, RoutingTask
from juror.routing.gate.prompts import copies, prompt_key
from juror.routing.library import some


@dataclass(frozen=True)
class Split:
    training: tuple[RoutingTask, ...]
    held_out: tuple[RoutingTask, ...]
    notes: tuple[str, ...] = ()


def split_benchmark(benchmark: Benchmark) -> Split:
    """The test split is held out. Without one, a third of the tasks is, always the same third."""
    notes = []
    held_out = [task for task in benchmark.tasks if task.split == TEST]
    if not held_out:
        drawn = sorted(benchmark.tasks, key=lambda task: prompt_key(task.prompt))
        held_out = [replace(task, split=TEST) for task in drawn[: -(-len(drawn) // 3)]]
        notes.append(
            f"No task has `split: test`, so {len(held_out):,} of the {len(drawn):,} were held "
            "out, chosen by the hashes of their prompts."
        )
    taken = {task.id for task in held_out}
    rest = [task for task in benchmark.tasks if task.id not in taken]
    if leaked := copies(rest, (task.prompt for task in held_out)):
        notes.append(
            f"{counted(len(leaked), 'task')} with nearly the prompt of a held-out one "
            f"stayed out of training: {some(leaked)}."
        )
    training = tuple(task for task in rest if task.id not in leaked)
    # The loss tells a prompt's skill from those of other prompts, so it needs two that differ.
    if len({frozenset(task.gold) for task in training if task.gold}) < 2:
        raise JurorError(
            f"{benchmark.name}: too little to train on. Beside the held-out tasks, it needs at "
            "least two with different gold skills. Add tasks with `split: dev`."
        )
    return Split(training, tuple(held_out), tuple(notes))
