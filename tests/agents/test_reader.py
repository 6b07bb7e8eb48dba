import json
import re
import shutil
from pathlib import Path

import pytest

from juror.agents.reading import commands_for, read_page
from juror.tasks.suites import examples_folder
from tests.support.cli import juror

PAGE = """\
# Tools

## Resize images

```bash
python3 scripts/resize.py --log=assets/log <source.png> <result.png>
```

```text
never run
```

## Rotate images

```sh
rotate <result.png>
```

See [colour](references/colour%20notes.md#top), `references/more.md` and [the web](https://x.invalid/a.md).
"""


def rewards(*arguments, sandbox="local"):
    juror("run", "--agent", "reader", "--sandbox", sandbox, "--trials", 1, *arguments)
    rows = juror("query", "select task, condition, reward from trial_results", "--json").json()
    return {(row["task"], row["condition"]): row["reward"] for row in rows}


def test_commands_follow_the_instructions_order_and_take_its_file_names():
    recipes = read_page(PAGE, "/my skills/x").recipes
    assert commands_for(
        "Rotate the image `a.png`. Resize that image, `b.png`, to `c.png`.", recipes
    ) == [
        "rotate a.png",
        "python3 '/my skills/x/scripts/resize.py' --log='/my skills/x/assets/log' b.png c.png",
    ]
    assert commands_for("Sharpen the image `a.png`.", recipes) == []


def test_only_links_to_local_pages_are_found():
    targets = [link.target for link in read_page(PAGE, "/x").links]
    assert targets == ["references/colour notes.md", "references/more.md"]


def test_the_reader_passes_the_bundled_suite_in_every_layout_and_only_with_the_skills():
    found = rewards("--conditions", "none,source,flat,pd")
    assert len(found) >= 24
    assert found == {(task, arm): float(arm != "none") for task, arm in found}


def test_the_reader_saves_and_runs_helpers_that_are_printed_in_the_skill():
    found = rewards("--task", "bank-expenses", "--preset", "paper", "--conditions", "flat")
    assert found == {("bank-expenses", "flat"): 1}


@pytest.mark.docker
@pytest.mark.parametrize(
    ("task", "page", "damage", "reward"),
    [
        ("web-captions", "captions/SKILL.md", r"## Convert broadcast.*?(?=## Drift)", 0),
        ("service-levels", "service-levels/references/report.md", r"--also-bad 429", 0.75),
    ],
)
def test_the_reader_fails_once_the_needed_text_is_removed(task, page, damage, reward):
    shutil.copytree(examples_folder() / task / "environment/skills", "damaged")
    file = Path("damaged", page)
    file.write_text(re.sub(damage, "", file.read_text(), flags=re.DOTALL))
    found = rewards("--task", task, "--conditions", "source,cut=damaged", sandbox="docker")
    assert found == {(task, "source"): 1, (task, "cut"): reward}


def test_the_reader_opens_only_the_references_that_fit():
    rewards("--task", "service-levels", "--conditions", "source")
    (file,) = Path("runs").rglob("trajectory.json")
    calls = [
        call for s in json.loads(file.read_text())["steps"] for call in s.get("tool_calls", [])
    ]
    assert [call["function_name"] for call in calls] == ["read_file", "read_file", "shell"]
    assert [Path(call["arguments"]["path"]).name for call in calls[:2]] == ["SKILL.md", "report.md"]
