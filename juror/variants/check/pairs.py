"""Check a variant that anyone made against its source."""

from dataclasses import dataclass
from pathlib import Path

from juror.skills.contents import Contents
from juror.skills.library import Library, read_skill
from juror.skills.load import folder_name, load_skill
from juror.skills.paths import joined
from juror.skills.private import PrivateFiles
from juror.variants.check.checker import Checker, Preservation
from juror.variants.check.exact import changed_files
from juror.variants.check.findings import Finding, Problem
from juror.variants.merge import merge


@dataclass(frozen=True)
class Checked:
    #: The skill's path under both folders.
    skill: str
    report: Preservation


def _check(checker: Checker, source: Contents, variant: Library, skill: str) -> Preservation:
    folder = variant.root / skill
    private = PrivateFiles(folder, variant.root)
    return checker.check(source, folder, variant.root, variant.folders, private)


def check_pair(source: Library, variant: Library, checker: Checker) -> list[Checked]:
    """Check two skills, or two folders of skills, which are paired by their paths."""
    paired = {skill: skill for skill in source.skills if skill in variant.skills}
    if len(source.skills) == len(variant.skills) == 1:
        paired = {source.skills[0]: variant.skills[0]}
    results = [
        Checked(ours, _check(checker, read_skill(source, ours), variant, theirs))
        for ours, theirs in paired.items()
    ]
    for skill in set(source.skills) - set(paired):
        results.append(
            Checked(skill, Preservation([Finding(Problem.LOST, skill, "the skill is missing")]))
        )
    for skill in set(variant.skills) - set(paired.values()):
        finding = Finding(Problem.ADDED, skill, "the source has no such skill")
        results.append(Checked(skill, Preservation([finding])))
    if "." not in source.skills + variant.skills:
        ours, theirs = source.loose_files().files, variant.loose_files().files
        # A library's README is no part of its skills, so it need not come along.
        shared = {path: file for path, file in ours.items() if path in theirs}
        if findings := list(changed_files(shared, theirs)):
            results.append(Checked(".", Preservation(findings)))
    return sorted(results, key=lambda each: each.skill)


def check_merged(source: Library, variant: Library, checker: Checker) -> list[Checked]:
    """Check that one skill holds all of the source's, with each helper as a file or in the text."""
    skill, *others = variant.skills
    folder: Path = variant.root / skill
    prefix = folder_name(source.root) if "." in source.skills else "."
    members = {joined(prefix, s): read_skill(source, s) for s in source.skills}
    merged = merge(load_skill(folder).name, members, lambda path: not (folder / path).exists())
    report = _check(checker, merged, variant, skill)
    report.findings += [Finding(Problem.ADDED, each, "a second skill") for each in others]
    return [Checked(skill, report)]
