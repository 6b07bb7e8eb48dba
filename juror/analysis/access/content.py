"""Recognise skill files by their text, for calls whose path or command the log does not keep."""

from collections import Counter
from collections.abc import Collection

from juror.analysis.access.output import CallOutput, share_of
from juror.analysis.catalog import Catalog, Resource

#: The output must show this share of the file, or this share of the output must be the file's.
#: An agent's own script, which borrows a few lines from a reference, comes nowhere near either.
_MOST = 0.8
#: Fewer characters could be anyone's.
_LEAST_TEXT = 40
#: A part of a file needs more, since short examples are often copied whole.
_LEAST_PART = 200


class ContentIndex:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._files_with: dict[str, list[Resource]] = {}
        for resource in catalog.resources.values():
            for line in {line.strip() for line in catalog.lines(resource) or ()} - {""}:
                self._files_with.setdefault(line, []).append(resource)

    def files_shown(self, output: CallOutput, used_skills: Collection[str]) -> list[Resource]:
        """Of files with the same text, the one in a skill that the agent has used is taken."""
        shared: Counter[Resource] = Counter()
        for line in output.lines & self._files_with.keys():
            shared.update(dict.fromkeys(self._files_with[line], len(line)))
        candidates = [resource for resource, size in shared.items() if size >= _LEAST_TEXT]
        candidates.sort(key=lambda file: (-shared[file], file.skill not in used_skills, file))
        found: list[Resource] = []
        explained: set[str] = set()
        for resource in candidates:
            file = self._catalog.lines(resource) or ()
            numbers = output.lines_of(file)
            texts = {file[number].strip() for number in numbers}
            size = sum(map(len, texts))
            if size < _LEAST_TEXT or sum(map(len, texts - explained)) < size / 2:
                continue
            if share_of(file, numbers) >= _MOST or (
                size >= _LEAST_PART and len(output.without(texts)) <= (1 - _MOST) * len(output.text)
            ):
                found.append(resource)
                explained |= texts
        return found
