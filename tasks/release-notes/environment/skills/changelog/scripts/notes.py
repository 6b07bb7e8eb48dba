"""Add an entry for a list of commits to a changelog."""

import argparse
import re
from pathlib import Path

SUBJECT = re.compile(r"^(\w+) (\w+)(?:\((\w+)\))?(!?): (.+)$", re.MULTILINE)
HEADINGS = {"!": "Breaking", "feat": "Added", "perf": "Faster", "fix": "Fixed"}


def next_version(major, minor, patch, kinds):
    if major and "!" in kinds:
        return f"{major + 1}.0.0"
    if "!" in kinds or (major and "feat" in kinds):
        return f"{major}.{minor + 1}.0"
    return f"{major}.{minor}.{patch + 1}"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("commits", type=Path)
parser.add_argument("changelog", type=Path)
parser.add_argument("--hide-scope", action="append", default=[])
parser.add_argument("--dry-run", action="store_true")
args = parser.parse_args()

commits = SUBJECT.findall(args.commits.read_text())
reverted = {text for _, kind, _, _, text in commits if kind == "revert"}
bullets = {}
for commit, kind, scope, breaking, text in reversed(commits):
    if commit not in reverted and scope not in args.hide_scope:
        bullets.setdefault(breaking or kind, []).append(f"- {text[0].upper()}{text[1:]}\n")

changelog = args.changelog.read_text()
last = re.search(r"^## (\d+)\.(\d+)\.(\d+)", changelog, re.MULTILINE)
entry = f"## {next_version(*map(int, last.groups()), bullets)}\n\n"
for kind, heading in HEADINGS.items():
    if kind in bullets:
        entry += f"### {heading}\n\n{''.join(bullets[kind])}\n"
if not args.dry_run:
    args.changelog.write_text(changelog[: last.start()] + entry + changelog[last.start() :])
print(entry, end="")
