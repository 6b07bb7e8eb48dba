"""Check that helpers and assets are the same files at the same paths."""

from collections.abc import Iterator, Mapping

from juror.skills.tree import File
from juror.variants.check.findings import Finding, Problem

# Write access for others follows the umask of whoever made the copy.
_MODE = 0o755


def changed_files(source: Mapping[str, File], variant: Mapping[str, File]) -> Iterator[Finding]:
    for path, ours in source.items():
        theirs = variant.get(path)
        if theirs is None:
            yield Finding(Problem.LOST, path, "the file is missing")
        elif not ours.same_bytes(theirs):
            yield Finding(Problem.CHANGED, path, "its bytes differ")
        elif (ours.mode ^ theirs.mode) & _MODE:
            yield Finding(Problem.CHANGED, path, f"its mode {ours.mode:o} is now {theirs.mode:o}")
    for path in variant:
        if path not in source:
            yield Finding(Problem.ADDED, path, "the source has no such file")
