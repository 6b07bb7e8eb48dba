"""Redact a file of support tickets."""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

PERSONAL = re.compile(
    r"(?P<person>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
    r"|(?P<phone>\+\d(?:[ -]?\d){7,})"
    r"|(?P<card>\b\d(?:[ -]?\d){12,18}\b)"
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tickets", type=Path)
parser.add_argument("shared", type=Path)
parser.add_argument("--own-domain", help="addresses here are kept")
parser.add_argument("--skip-if", help="a field that keeps a ticket out")
args = parser.parse_args()
people, replaced = {}, Counter()


def passes_luhn(number):
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def replace(match):
    kind, found = match.lastgroup, match[0].lower()
    if found.endswith(f"@{args.own_domain}") or (kind == "card" and not passes_luhn(found)):
        return match[0]
    replaced[kind] += 1
    if kind == "person":
        return f"[person-{people.setdefault(found, len(people) + 1)}]"
    return f"[{kind}]"


with args.shared.open("w") as out:
    for ticket in map(json.loads, args.tickets.read_text().splitlines()):
        if not ticket.get(args.skip_if):
            hidden = {key: PERSONAL.sub(replace, ticket[key]) for key in ("from", "text")}
            kept = {"id": ticket["id"], "opened": ticket["opened"][:10]}
            print(json.dumps(kept | hidden), file=out)
print(f"wrote {args.shared}; replaced {dict(replaced)}")
