"""Small skills to build and to damage."""

from pathlib import Path

from juror.settings import load_settings
from juror.variants.build import build_bundle
from juror.variants.paradigms import load_paradigm
from tests.support.cli import juror

HEAD = "---\nname: meters\ndescription: Total meter readings for a bill.\n---\n"
ENTRY = (
    HEAD
    + """
# Meter readings

Convert raw readings before you add them up.

## Rules

- Never round readings before summing.
- You must keep the raw file.

## Converting

Multiply by 0.25 when the flag is `Q`. Prices are in references/tariff.md.

```bash
## not a heading
if true; then
    python scripts/convert.py --scale 0.25 in.csv
fi
```

The [converter](scripts/convert.py) prints one row for each meter.

### Gas meters

Do not mix cubic feet with cubic metres.

### Power meters

Read the night register first.

## Checking

1. Count the rows.
2. Reject a total > 9,000 kWh.
   - Tell the customer why.

| Meter | Limit |
|---|---|
| gas | 400 |
| power | 9000 |

Then go back to [gas meters](#gas-meters), or read [the night prices][night].

[night]: references/tariff.md#night
"""
)
TARIFF = """# Tariff

Day hours cost 0.30 a unit. See [checking](../SKILL.md#checking).

## Night

Night hours cost 0.11 a unit. Never apply discounts twice.
"""
FILES = {
    "SKILL.md": ENTRY,
    "references/tariff.md": TARIFF,
    "scripts/convert.py": "import sys\n\nprint(sys.argv)\n",
    "assets/logo.png": b"\x89PNG\r\n\x1a\n\x00\xff",
}


def write(folder, files=FILES):
    folder = Path(folder)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (folder / name).chmod(0o755 if name.startswith("scripts/") else 0o644)
    return folder


def files(folder):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def bundles(source="skills", out="out", conditions=("flat", "pd"), rewriter=None, **settings):
    settings = load_settings(**settings)
    if not isinstance(conditions, dict):
        conditions = {name: load_paradigm(name) for name in conditions}
    return build_bundle(Path(source), Path(out), conditions, settings=settings, rewriter=rewriter)


def build(source=FILES):
    """Build one skill, which must pass, and give the Markdown of its flat and pd variants."""
    write("skills/meters", source)
    built = bundles()
    assert [each.findings for each in built.values()] == [(), ()]
    return [
        {n: data.decode() for n, data in files(each.folder / "meters").items() if n.endswith(".md")}
        for each in built.values()
    ]


def findings(source, variant, *options):
    result = juror("check-variant", source, variant, "--json", *options, expect=None)
    found = result.json()["findings"]
    assert result.code == bool(found)
    return [f"{each['problem']}: {each['place']}: {each['detail']}" for each in found]


def topic(title, lines=40):
    """By default, long enough to be worth a reference."""
    items = (f"- Item {n} of {title.lower()}, {_FILLER}.\n" for n in range(lines))
    return f"\n## {title}\n\n{''.join(items)}"


_FILLER = "which is told at the length that a line has in a real skill, more or less"
#: The same skill, with enough detail in two of its sections for ``pd`` to move them.
LONG = FILES | {
    "SKILL.md": ENTRY.replace(
        "\n## Checking", topic("Water meters").replace("## ", "### ") + "\n## Checking"
    )
    .replace("\n[night]:", topic("Tolerances").partition("Tolerances")[2] + "\n[night]:")
    .replace("Prices are in references/tariff.md.", "")
    .replace("add them up.", "add them up, with scripts/convert.py and references/tariff.md.")
}
