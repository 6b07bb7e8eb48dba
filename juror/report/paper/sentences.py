"""Join what is true of each run of a study into sentences about all of them."""

from collections.abc import Callable, Iterable, Iterator

from juror.report.model import Verdict
from juror.report.paper.study import Study, StudyRun


def listed(items: Iterable[str], word: str = "and") -> str:
    """Such as ``a, b and c``, with no repeats."""
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} {word} {last}" if others else last


def name_comparison(verdict: Verdict) -> str:
    return f"{verdict.condition} against {verdict.baseline}"


def of_each_run(study: Study, write: Callable[[StudyRun], Iterable[str]]) -> Iterator[str]:
    """Each sentence once. One that does not hold for all runs names those that it is about."""
    names: dict[str, list[str]] = {}
    for run in study.runs:
        for sentence in dict.fromkeys(write(run)):
            names.setdefault(sentence, []).append(run.name)
    for sentence, runs in names.items():
        yield sentence if len(runs) == len(study.runs) else f"For {listed(runs)}: {sentence}"
