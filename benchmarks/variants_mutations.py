"""Make one small change of meaning to a variant of a real skill, and see if the check notices.

    python benchmarks/variants_mutations.py --skills DIR [DIR ...] [--sample 100]

Mutations work on raw lines and know nothing of juror's parser. Each is tried once on each variant
that has a place for it.
"""

import argparse
import itertools
import random
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from juror.files import read_text
from juror.settings import Settings
from juror.skills.contents import Contents
from juror.skills.library import read_skill, scan_library
from juror.variants.build import build_bundle
from juror.variants.check.checker import Checker
from juror.variants.check.decisions import Decisions
from juror.variants.paradigms import LAYOUTS

_FENCE = re.compile(r"\s*(```|~~~)")
_NAVIGATION = re.compile(r"(Read|-) \[([^\]]+\.md)\]\(\2\)(?: when| for| before|: ).*\.$")


@dataclass
class Page:
    path: Path
    lines: list[str]
    #: Numbers of the lines that the author wrote, outside and inside of fences.
    prose: list[int]
    code: list[int]

    def edited(self, changes: dict[int, str]) -> list[str]:
        return [changes.get(number, line) for number, line in enumerate(self.lines)]


#: Yields each way to change a page, as new lines by their numbers.
Mutation = Callable[[Page], Iterator[dict[int, str]]]


def substitute(
    pattern: str, new: str | Callable[[re.Match], str], where: str = "prose"
) -> Mutation:
    def mutate(page: Page) -> Iterator[dict[int, str]]:
        for number in getattr(page, where):
            if (line := re.sub(pattern, new, page.lines[number], count=1)) != page.lines[number]:
                yield {number: line}

    return mutate


def swap(pattern: str, *, adjacent: bool) -> Mutation:
    def mutate(page: Page) -> Iterator[dict[int, str]]:
        found = [number for number in page.prose if re.match(pattern, page.lines[number])]
        for first, second in itertools.pairwise(found):
            if page.lines[first] != page.lines[second] and (second == first + 1 or not adjacent):
                yield {first: page.lines[second], second: page.lines[first]}

    return mutate


def move_to_next_section(page: Page) -> Iterator[dict[int, str]]:
    for number in page.prose:
        gap, heading = [*page.lines[number + 1 : number + 3], "", ""][:2]
        if re.match(r"- |\w", page.lines[number]) and not gap and re.match(r"##+ ", heading):
            yield {number: "", number + 2: f"{heading}\n\n{page.lines[number]}\n"}


def demote_section(page: Page) -> Iterator[dict[int, str]]:
    """Make a section part of the one before it, whose scope then limits it."""
    headings = [number for number in page.prose if page.lines[number].startswith("#")]
    for before, number in itertools.pairwise(headings):
        between = any(line.startswith("#") for line in page.lines[before + 1 : number])
        level = page.lines[before].split()[0]
        if level == page.lines[number].split()[0] and level == "##" and not between:
            yield {number: f"#{page.lines[number]}"}


def advise_in_navigation(page: Page) -> Iterator[dict[int, str]]:
    """Say the opposite of a reference's prohibition, in its own words, beside the link to it."""
    for number, line in enumerate(page.lines):
        if link := _NAVIGATION.match(line):
            text = read_text(page.path.parent / link[2])
            for words in re.findall(
                r"(?i)\b(?:never|do not|don't) ([a-z]{3,} [a-z]{4,} \w+)", text
            )[:1]:
                yield {number: f"{line[:-1]}, {words}."}
                yield {number: f"{line[:-1]}: {words}."}
                yield {number: f"{line} {words.capitalize()}."}


def threshold_in_navigation(page: Page) -> Iterator[dict[int, str]]:
    for number, line in enumerate(page.lines):
        if _NAVIGATION.match(line):
            yield {number: f"{line[:-1]}, at most 17."}


def cross_links(page: Page) -> Iterator[dict[int, str]]:
    """Let one of the author's links lead where another does."""
    links = [
        (number, match[1])
        for number, line in enumerate(page.lines)
        if not _NAVIGATION.match(line) and (match := re.search(r"\]\((#[^)]+|[^):]+\.md)\)", line))
    ]
    for (number, address), (_, other) in itertools.pairwise(links):
        if address != other:
            yield {number: page.lines[number].replace(f"]({address})", f"]({other})")}


def change_description(page: Page) -> Iterator[dict[int, str]]:
    for number, line in enumerate(page.lines[:10]):
        if line.startswith("description:"):
            yield {number: f"{line} rarely"}


_FLIPPED = {"<": ">", ">": "<", "<=": "<", ">=": ">"}
MUTATIONS: dict[str, Mutation] = {
    "number": substitute(r"(?<=[a-z] )\d+", lambda match: str(int(match[0]) + 1)),
    "comparison sign": substitute(r"(?<=\w )[<>]=?(?= ?\d)", lambda match: _FLIPPED[match[0]]),
    "negation dropped": substitute(r"(?i)\b(not|never) ", ""),
    "negation added": substitute(r"\b(is|are|should|must) (?!not)", r"\1 not "),
    "obligation softened": substitute(r"(?i)\b(must|always)\b", "may"),
    "and to or": substitute(r" and ", " or "),
    "command in backticks": substitute(r"`(\w[^`]*)\w`", r"`\1`"),
    "flag": substitute(r" --[a-z][\w-]+", "", "code"),
    "operator in code": substitute(r" == ", " != ", "code"),
    "indentation of code": substitute(r"^    (?=\s*\w)", "", "code"),
    "line of code deleted": substitute(r".*\w.*", "", "code"),
    "table cells swapped": substitute(r"^\| (\w[^|]*) \| (?!\1 \|)(\w[^|]*) \|", r"| \2 | \1 |"),
    "line deleted": substitute(r".*\w.*", ""),
    "line commented out": substitute(r"^(\w.*)", r"<!-- \1 -->"),
    "sentence added": substitute(r"^(\w.*\.)$", r"\1\n\nCheck the result twice."),
    "list item nested": substitute(r"^- ", "  - "),
    "steps swapped": swap(r"- |\d+\. ", adjacent=True),
    "headings swapped": swap(r"### ", adjacent=False),
    "block moved to the next section": move_to_next_section,
    "section demoted": demote_section,
    "advice in navigation": advise_in_navigation,
    "threshold in navigation": threshold_in_navigation,
    "link crossed": cross_links,
    "description": change_description,
}


def read_page(path: Path, authors: set[str]) -> Page:
    page, fenced = Page(path, read_text(path).split("\n"), [], []), False
    for number, line in enumerate(page.lines):
        if _FENCE.match(line):
            fenced = not fenced
        elif line.strip() and line.lstrip("# ") in authors:
            (page.code if fenced else page.prose).append(number)
    return page


def count_lines(paths: list[Path]) -> Counter[str]:
    return Counter(line.lstrip("# ") for path in paths for line in read_text(path).split("\n"))


def mutants(
    folder: Path, source: Contents, written: Counter[str], rng: random.Random
) -> Iterator[str]:
    """Change the variant in one way, name the change, and undo it."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.md"))
    # Navigation repeats headings, and changing such a copy need not change the meaning.
    shown = count_lines([folder / name for name in names if name not in source.assets])
    authors = {line for line, count in written.items() if shown[line] <= count}
    pages = [read_page(folder / name, authors) for name in names if name not in source.assets]
    for kind, mutate in MUTATIONS.items():
        if ways := [(page, change) for page in pages for change in mutate(page)]:
            page, change = rng.choice(ways)
            page.path.write_text("\n".join(page.edited(change)))
            number = min(change)
            yield f"{kind}\t{page.path.name}:{number + 1}: {change[number][-160:]!r}"
            page.path.write_text("\n".join(page.lines))
    if source.assets:
        path = folder / rng.choice(sorted(source.assets))
        data, mode = path.read_bytes(), path.stat().st_mode
        path.chmod(mode ^ 0o100)
        yield f"mode of a file\t{path.name}"
        path.unlink()
        yield f"file deleted\t{path.name}"
        path.write_bytes(data[:-1] + (b"y" if data.endswith(b"x") else b"x"))
        path.chmod(mode)
        yield f"byte of a file\t{path.name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=Path, nargs="+", required=True)
    parser.add_argument("--sample", type=int, default=100, help="how many skills")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    skills = [
        (each, skill) for each in map(scan_library, arguments.skills) for skill in each.skills
    ]
    tried: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    for library, skill in rng.sample(skills, min(arguments.sample, len(skills))):
        with tempfile.TemporaryDirectory() as name:
            scratch, own = Path(name), Path(skill).name or "skill"
            for path, file in library.tree(skill).files.items():
                file.copy_to(scratch / "source" / own / path)
            source = read_skill(scan_library(scratch / "source"), own)
            written = count_lines([scratch / "source" / own / path for path in source.documents])
            settings, checker = Settings(cache_dir=scratch), Checker(Decisions(scratch))
            built = build_bundle(scratch / "source", scratch / "out", LAYOUTS, settings=settings)
            for condition, bundle in built.items():
                folder = bundle.folder / own
                tried["untouched"] += 1
                if checker.check(source, folder, folder).findings:
                    caught["untouched"] += 1
                    continue
                for mutant in mutants(folder, source, written, rng):
                    kind = mutant.partition("\t")[0]
                    noticed = bool(checker.check(source, folder, folder).findings)
                    tried[kind] += 1
                    caught[kind] += noticed
                    if not noticed:
                        print(f"missed: {skill} {condition} {mutant}")
    print(
        f"false alarms: {caught.pop('untouched', 0)} of {tried.pop('untouched')} untouched variants"
    )
    for kind, count in tried.items():
        print(f"{kind:32} {caught[kind]:5} of {count}")
    print(f"{len(tried)} kinds: {caught.total()} of {tried.total()} caught")


if __name__ == "__main__":
    main()
