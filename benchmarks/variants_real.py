"""Build flat and pd variants of real skills, and audit them without juror's own check.

    python benchmarks/variants_real.py --skills DIR [DIR ...]

The audit shares no code with the check. It counts the words of every line, and finds links with a
CommonMark parser. By that parser, a section is marked critical if its heading, or the label that
its text opens with, has the word "critical" or "mandatory". It has stayed in the root if every line
of it is there, with its subsections.
"""

import argparse
import functools
import re
import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from juror.files import read_text
from juror.settings import Settings
from juror.skills.library import Library, open_library
from juror.variants.build import build_library
from juror.variants.paradigms import LAYOUTS

_POINTS = re.compile(r"\.md|\]\(|\]\[|\]:|\.\./|href=|src=", re.I)
_LOCAL_LINK = re.compile(r"\](?:\(|: )(?!https?:)")
_MARKED = re.compile(r"\b(?:critical|mandatory)\b", re.I)
_LABEL = re.compile(r"\W*(?:\*\*[^*]+\*\*|[A-Z ]+[:.])")
_parse = functools.lru_cache(maxsize=256)(MarkdownIt("commonmark").enable("table").parse)


def markdown(folder: Path, library: Library, skill: str) -> dict[str, str]:
    """The Markdown files of a skill or of its variant, without those of skills inside it."""
    inner = tuple(f"{each}/" for each in library.skills if each.startswith(f"{skill}/"))
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {
        name: read_text(folder / name)
        for name in names
        if name.lower().endswith(".md") and not f"{skill}/{name}".startswith(inner)
    }


def lines(texts: dict[str, str]) -> Counter[str]:
    """Each line that has words and no pointer, without a heading's marks."""
    found = (
        re.sub(r"^ {0,3}#+\s+", "", line).rstrip() for t in texts.values() for line in t.split("\n")
    )
    return Counter(line for line in found if re.search(r"\w", line) and not _POINTS.search(line))


def broken_links(folder: Path, texts: dict[str, str], others: set[str]) -> int:
    """Links within the skill that lead to no file or no heading."""
    broken = 0
    for name, text in texts.items():
        tokens = _parse(text) if _LOCAL_LINK.search(text) else []
        children = (child for token in tokens for child in token.children or ())
        for address in (str(c.attrs["href"]) for c in children if c.type == "link_open"):
            path, _, anchor = unquote(address).partition("#")
            target = Path(folder, name).parent / path if path else folder / name
            inside = target.resolve().is_relative_to(folder.resolve())
            if name in others or ":" in path or not inside:
                continue
            key = target.resolve().relative_to(folder.resolve()).as_posix()
            broken += not target.exists() or bool(
                anchor and key in texts and not _has(_parse(texts[key]), anchor)
            )
    return broken


def _has(tokens: list, anchor: str) -> bool:
    titles = (
        "".join(child.content for child in tokens[at + 1].children if child.type != "html_inline")
        for at, token in enumerate(tokens)
        if token.type == "heading_open"
    )
    slugs = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
    anchor = re.sub(r"[^\w-]", "", anchor.lower())
    return anchor in slugs or re.sub(r"-\d+$", "", anchor) in slugs


def critical_sections(entry: str) -> Iterator[tuple[str, str, str]]:
    """How each critical section is marked, its heading, and its text."""
    body = re.sub(r"\A---\n.*?\n---\n", "", entry, flags=re.S)
    tokens, rows = _parse(body), body.split("\n")
    headings = [at for at, token in enumerate(tokens) if token.type == "heading_open"]
    for at in headings[1:]:
        ends = (tokens[n].map[0] for n in headings if n > at and tokens[n].tag <= tokens[at].tag)
        title, text = tokens[at + 1].content, "\n".join(rows[tokens[at].map[0] : next(ends, None)])
        opening = next((each.content for each in tokens[at + 3 : at + 6] if each.content), "")
        label = at + 3 not in headings and _LABEL.match(opening)
        if _MARKED.search(title):
            yield "heading", title, text
        elif label and _MARKED.search(label[0]):
            yield "label", title, text


def audit_root(library: Library, skill: str, out: Path) -> Counter[str]:
    entry = next(p for p in (library.root / skill).iterdir() if p.name.lower() == "skill.md")
    root, flat = (read_text(out / each / skill / "SKILL.md") for each in ("pd", "flat"))
    counts: Counter[str] = Counter()
    for marked_by, title, text in critical_sections(read_text(entry)):
        stays = not lines({"": text}) - lines({"": root})
        counts[f"sections marked critical by {marked_by}"] += 1
        counts[f"sections marked critical by {marked_by}, whole in the root"] += stays
        if not stays:
            print(f"  pd {skill}: moved {title!r}")
    longer = len(root) > len(flat) or root.count("\n") > flat.count("\n")
    counts["pd roots longer than flat"] += longer
    if longer:
        print(f"  pd {skill}: the root is longer than flat")
    return counts


def audit(library: Library, skill: str, out: Path) -> Counter[str]:
    source = markdown(library.root / skill, library, skill)
    faults: Counter[str] = Counter()
    for condition in ("flat", "pd"):
        variant = markdown(out / condition / skill, library, skill)
        if lost := lines(source) - lines(variant):
            faults["variants that lost a line"] += 1
            print(f"  {condition} {skill}: lost {next(iter(lost))[:80]!r}")
        flat = markdown(out / "flat" / skill, library, skill)
        assets = {name for name in flat if name != "SKILL.md"}
        before = broken_links(library.root / skill, source, assets)
        if broken_links(out / condition / skill, variant, assets) > before:
            faults["variants with more broken links than their source"] += 1
            print(f"  {condition} {skill}: a link broke")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=Path, nargs="+", required=True)
    counts: Counter[str] = Counter()
    roots, references = [], []
    for root in parser.parse_args().skills:
        with tempfile.TemporaryDirectory() as scratch:
            library, out = open_library(root), Path(scratch, "out")
            if "." in library.skills:  # A lone skill is built under its folder's name.
                library = open_library(shutil.copytree(root, Path(scratch, "in", "skill")).parent)
            settings = Settings(variants_dir=out, cache_dir=Path(scratch, "cache"))
            built = build_library(library, LAYOUTS, settings=settings)
            failed = built.refused | {v.name: v.findings[0] for v in built.variants if v.findings}
            print(f"{root.name}: {len(library.skills) - len(failed)} of {len(library.skills)}")
            for skill, cause in failed.items():
                print(f"  {skill}: {cause}")
            counts.update({"skills": len(library.skills), "not built": len(failed)})
            for kind in ("too small", "too large"):
                counts[kind] += sum(
                    note.startswith(kind) for v in built.variants for note in v.notes
                )
            for skill in sorted(set(library.skills) - set(failed)):
                counts.update(audit(library, skill, out))
                counts.update(audit_root(library, skill, out))
                roots.append(read_text(out / "pd" / skill / "SKILL.md").count("\n"))
                written = markdown(out / "pd" / skill, library, skill)
                new = (name for name in written if not (library.root / skill / name).exists())
                pages = [out / "pd" / skill / name for name in new if name != "SKILL.md"]
                references += [read_text(page).count("\n") for page in pages]
    for name, count in sorted(counts.items()):
        print(f"{name}: {count}")
    print(f"pd roots: median {statistics.median(roots):g} lines, longest {max(roots)}")
    print(f"pd roots over 250 lines: {sum(size > 250 for size in roots)}")
    deciles = statistics.quantiles(references, n=10)
    print(f"new references: {len(references)}; lines at the deciles 1, 5, 9: {deciles[::4]}")


if __name__ == "__main__":
    main()
