"""Notice when an edit to a skill copies a task's answer, which helps on that task alone."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from juror.files import decode, list_files
from juror.tasks.model import Task

_RUN_OF_WORDS = 8
_LARGEST_FILE = 2**20
#: A number with at least four digits that is no year, or a code such as KEY-4711.
_LITERAL = re.compile(r"(?<![\w.-])(?!(?:19|20)\d\d\b)(?=(?:[^\s\d]*\d){4})\w+(?:[.-]\w+)*")


def text_of(folder: Path | None) -> str:
    files = [folder / name for name in list_files(folder)] if folder and folder.is_dir() else []
    return "\n".join(decode(f.read_bytes()) for f in files if f.stat().st_size < _LARGEST_FILE)


def copied_answer(original: str, edited: str, tasks: Sequence[Task]) -> str | None:
    """Says what the edit took from a solution, a verifier, the expectations or a trigger query.

    It finds copies, and not an answer in other words. Held-out tasks guard against those.
    """
    added = set(_pieces(edited)) - set(_pieces(original))
    for task in tasks:
        answers = [task.expected_output or "", *(each.text for each in task.expectations)]
        answers += [
            text_of(task.tests.folder),
            text_of(task.solution.folder if task.solution else None),
        ]
        secret = set(_pieces("\n".join(answers))) - set(_pieces(task.instruction))
        if copied := added & (set(_pieces(task.query.text)) if task.query else secret):
            return f'it copies "{min(copied)}" from the task {task.name}'
    return None


def _pieces(text: str) -> Iterator[str]:
    yield from _LITERAL.findall(text)
    words = re.findall(r"\w+", text.lower())
    for start in range(len(words) - _RUN_OF_WORDS + 1):
        yield " ".join(words[start : start + _RUN_OF_WORDS])
