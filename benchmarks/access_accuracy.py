"""Precision and recall of access detection on SkillLearnBench's 100 Claude Code logs.

    python benchmarks/access_accuracy.py --logs PATH/TO/SkillLearnBench

access_labels.tsv gives the successful accesses of 250 tool calls. They are model-labelled, from
each call and its result, before the detector first ran on these logs. The calls were drawn with a
seed from five strata of the 2,319: 30 of 177 Skill calls, 110 of 186 shell commands and 45 of 100
other calls with "skill" in their arguments, 50 of 216 near misses (after a command that names a
skill's path, or with a helper's name in them) and 15 of the other 1,640.
"""

import argparse
import csv
from pathlib import Path

from juror.analysis.catalog import read_catalog
from juror.analysis.trial import examine
from juror.files import read_text
from juror.trajectories.logs.claude_code import read_claude_code


def labels() -> dict[tuple[str, str], set[str]]:
    with Path(__file__).with_name("access_labels.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    return {(log, call): set(accesses.split(";")) - {"-"} for log, call, _, accesses in rows}


def measure(root: Path, *, with_skills: bool) -> None:
    expected = labels()
    found: dict[tuple[str, str], set[str]] = {key: set() for key in expected}
    activations = set()
    for log in sorted(root.glob("eval_keypoints/*/*/claude-code.txt")):
        skills = root / "skills/human_authored" / log.parent.parent.name
        catalog = read_catalog(skills) if with_skills else None
        trial = examine(read_claude_code(read_text(log)), catalog, None)
        for access in (access for access in trial.accesses if access.succeeded):
            if access.kind == "activate":
                activations.add((log, access.resource.skill))
            if access.call and (key := (log.parent.name, access.call.id)) in found:
                found[key].add(f"{access.kind} {access.resource}")
    right = sum(len(expected[key] & found[key]) for key in expected)
    said, true = (sum(map(len, side.values())) for side in (found, expected))
    print(
        f"{'with' if with_skills else 'without'} the skills' files: {len(expected)} calls, "
        f"precision {right}/{said} = {right / max(said, 1):.3f}, "
        f"recall {right}/{true} = {right / true:.3f}; {len(activations)} distinct activations"
    )
    for key in expected:
        if expected[key] != found[key]:
            print(" ", *key, "expected", sorted(expected[key]), "found", sorted(found[key]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=Path, required=True, help="a checkout of SkillLearnBench")
    folder = parser.parse_args().logs
    measure(folder, with_skills=False)
    measure(folder, with_skills=True)
