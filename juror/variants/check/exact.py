"""The exact layer: account for every block, pointer and file of a source in its variant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from juror.skills.contents import Contents
from juror.skills.tree import File
from juror.variants.check.align import align
from juror.variants.check.findings import Finding, Passage, Problem
from juror.variants.check.links import broken_links, unreachable
from juror.variants.check.navigation import Navigation
from juror.variants.check.rewording import Replacement, examine, replacements
from juror.variants.check.structure import away_from_helpers, misplaced
from juror.variants.check.units import Prose, excerpt

# Write access for others follows the umask of whoever made the copy.
_MODE = 0o755


@dataclass
class Alignment:
    source: Prose
    variant: Prose
    findings: list[Finding] = field(default_factory=list)
    #: Reworded text, which this layer cannot pass.
    passages: list[Passage] = field(default_factory=list)
    replacements: list[Replacement] = field(default_factory=list)


def compare(source: Contents, variant: Contents) -> Alignment:
    ours, theirs = Prose(source), Prose(variant)
    align(ours, theirs)
    navigation = Navigation(ours, theirs)
    replaced = replacements(ours, theirs, navigation.unproven)
    explained = {unit for each in replaced for unit in [*each.old, *each.new]}
    if replaced:
        navigation = Navigation(ours, theirs, explained)  # It may now quote reworded headings.

    results: list[Finding | Passage] = [*_frontmatter(source, variant)]
    for unit in ours.units:
        if not unit.match and unit not in explained:
            results.append(Finding(Problem.LOST, unit.place, f"{unit.block.kind} {unit.quoted}"))
    results += [examine(ours, theirs, each) for each in replaced]
    results += [*navigation.results(), *misplaced(ours, theirs), *broken_links(ours, theirs)]
    results += away_from_helpers(ours)
    results += [*unreachable(source, variant), *changed_files(source.assets, variant.assets)]
    findings = [each for each in results if isinstance(each, Finding)]
    passages = [each for each in results if isinstance(each, Passage)]
    return Alignment(ours, theirs, findings, passages, replaced)


def _frontmatter(source: Contents, variant: Contents) -> Iterator[Finding]:
    ours, theirs = (
        [line.rstrip() for line in each.frontmatter.strip().split("\n")]
        for each in (source, variant)
    )
    if ours != theirs:
        was = excerpt(" ".join(line for line in ours if line not in theirs))
        now = excerpt(" ".join(line for line in theirs if line not in ours))
        detail = f"frontmatter: {was} is now {now}" if was != now else "the frontmatter's order"
        yield Finding(Problem.CHANGED, f"{variant.entry}:1", detail)


def changed_files(source: Mapping[str, File], variant: Mapping[str, File]) -> Iterator[Finding]:
    """Helpers and assets must be the same files at the same paths."""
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
