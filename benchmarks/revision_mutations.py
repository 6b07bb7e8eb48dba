"""Does the check of `juror revise` pass additions and refuse losses, on real skills?

Each distinct SKILL.md gets one edit of each kind, at a seeded place. No model is involved.
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

from juror.errors import JurorError
from juror.quality.revision.drafts import redraft, with_entry
from juror.quality.revision.knowledge import account_for
from juror.skills.contents import read_source
from juror.skills.document import Document
from juror.skills.find import find_skills
from juror.skills.load import load_skill
from juror.skills.markdown import BlockKind
from juror.skills.tree import read_tree

SECTION = "## When the input is unreadable\n\n1. Stop after 3 tries.\n2. Do not guess `x`.\n\n"
#: For each edit: the kind of block, what it must hold, and what takes that part's place.
ADDITIONS = {
    "a new section": (BlockKind.HEADING, r"^(?=## )", SECTION),
    "a new sentence": (BlockKind.TEXT, r"(?<=[a-z]\.)\Z", " Do not wait over 30 s."),
    "a new list item": (BlockKind.TEXT, r"^(?=- \w)", "- Check the result twice.\n"),
}
LOSSES = {
    "a paragraph or item dropped": (BlockKind.TEXT, r"(?s)^.*\w.*", ""),
    "a sentence dropped": (BlockKind.TEXT, r"(?<=[a-z]\.) [A-Z][^.\n]{20,}\.\Z", ""),
    "a word replaced": (BlockKind.TEXT, r"(?<=[a-z] )(?:must|before|all|and)(?= [a-z])", "maybe"),
    "a number changed": (BlockKind.TEXT, r"(?<=[a-z] )(\d+)\b", r"\g<1>7"),
    "a negation dropped": (BlockKind.TEXT, r"(?i)\b(?:not|never) ", ""),
    "code altered": (BlockKind.CODE, r"(\n.*?\w)\b", r"\1x"),
    "a table row dropped": (BlockKind.ROW, r"^.*\w.*", ""),
}


def edited(body, kind, pattern, replacement, rng):
    lines = body.split("\n")
    texts = {
        (block.first - 1, block.last): "\n".join(lines[block.first - 1 : block.last])
        for block in Document("SKILL.md", body).blocks
        if block.kind is kind
    }
    if not (places := [place for place, text in texts.items() if re.search(pattern, text)]):
        return None
    start, stop = place = rng.choice(places)
    lines[start:stop] = [re.sub(pattern, replacement, texts[place], count=1)]
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--most", type=int, default=300, help="Skills, drawn at random.")
    args, rng = parser.parse_args(), random.Random(0)
    found = {load_skill(f).body: f for root in args.folders for f in find_skills(root)}
    tallies = {name: Counter() for name in ADDITIONS | LOSSES}
    for folder in rng.sample(list(found.values()), min(args.most, len(found))):
        try:
            skill, source = load_skill(folder), read_source(folder, read_tree(folder, folder))
        except JurorError as error:
            print(error)
            continue
        for name, edit in (ADDITIONS | LOSSES).items():
            if (body := edited(skill.body, *edit, rng)) is None:
                continue
            account = account_for(
                source, with_entry(source, redraft(skill, skill.description, body))
            )
            verdict = (
                "refused" if account.findings else "to the judge" if account.passages else "passed"
            )
            tallies[name][verdict] += 1
            if (verdict == "passed") != (name in ADDITIONS) and verdict != "to the judge":
                print(folder, name, verdict, *account.findings[:1])
    for name, tally in tallies.items():
        print(name, dict(tally))


if __name__ == "__main__":
    main()
