"""Build flat and pd variants of real skills, and audit them without juror's own check.

    python benchmarks/variants_real.py --skills DIR [DIR ...]

The audit shares no code with the check. It counts the words of every line, and finds links with a
CommonMark parser.
"""

import argparse
import functools
import re
import statistics
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from juror.files import read_text
from juror.settings import Settings
from juror.skills.library import Library
from juror.variants.collection import build_library, open_library

_POINTS = re.compile(r"\.md|\]\(|\]\[|\]:|\.\./|href=|src=", re.I)
_LOCAL_LINK = re.compile(r"\](?:\(|: )(?!https?:)")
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
            settings = Settings(variants_dir=out, cache_dir=Path(scratch, "cache"))
            built = build_library(library, ["flat", "pd"], settings=settings)
            failed = {each.skill: each.findings[0] for each in built if each.findings}
            print(f"{root.name}: {len(library.skills) - len(failed)} of {len(library.skills)}")
            for skill, cause in failed.items():
                print(f"  {skill}: {cause}")
            counts.update({"skills": len(library.skills), "not built": len(failed)})
            for kind in ("too small", "too large"):
                counts[kind] += sum(note.startswith(kind) for each in built for note in each.notes)
            for skill in sorted(set(library.skills) - set(failed)):
                counts += audit(library, skill, out)
                roots.append(read_text(out / "pd" / skill / "SKILL.md").count("\n"))
                pages = (out / "pd" / skill).glob("references/*.md")
                references += [read_text(page).count("\n") for page in pages]
    for name, count in counts.items():
        print(f"{name}: {count}")
    print(f"pd roots: median {statistics.median(roots):g} lines, longest {max(roots)}")
    print(f"pd roots over 150 lines: {sum(size > 150 for size in roots)}")
    deciles = statistics.quantiles(references, n=10)
    print(f"references: {len(references)}; lines at the deciles 1, 5, 9: {deciles[::4]}")


if __name__ == "__main__":
    main()
