"""How the learned scores follow the uplift that NVIDIA measured for its own skills.

python benchmarks/score_uplift.py --skills NVIDIA_SKILLS [--directions FILE]

The folder is a checkout of github.com/NVIDIA/skills. Nothing in juror is fitted or chosen on it.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from learned_scores import add_directions, correlation, drawn_by_group, show, z_scores

from juror.quality.metrics import LEARNED
from juror.skills.load import load_skill

#: The other dimensions reward loading the skill.
DIMENSIONS = ("Correctness", "Effectiveness")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=Path, required=True)
    add_directions(parser)
    args = parser.parse_args()
    uplifts, components = defaultdict(lambda: defaultdict(list)), {}
    for row in json.loads((args.skills / "benchmarks.json").read_bytes())["results"]:
        if row["dimension"] in DIMENSIONS and row["uplift_pct"] is not None:
            uplifts[row["catalog_dir"]][row["dimension"]].append(row["uplift_pct"])
            components[row["catalog_dir"]] = row["component"]
    names = [name for name, own in uplifts.items() if len(own) == len(DIMENSIONS)]
    skills = [load_skill(args.skills / "skills" / name) for name in names]
    # A skill's uplift is the mean over the agents that it was measured with.
    outcomes = [np.array([np.mean(uplifts[name][each]) for name in names]) for each in DIMENSIONS]
    lengths = {
        "Length of the skill": np.array([len(s.description) + len(s.body) for s in skills]),
        "Length of the description": np.array([len(s.description) for s in skills]),
    }
    scores = dict(zip(LEARNED, z_scores(skills, args.directions).T, strict=True))
    draws = drawn_by_group([components[name] for name in names])
    rows = [
        [name, *(correlation(draws, score, outcome) for outcome in outcomes)]
        for name, score in (scores | lengths).items()
    ]
    title = (
        f"Spearman's rho with the uplift of {len(names)} skills, and a 95% interval over their "
        f"{len({components[name] for name in names})} components"
    )
    show(title, ["Score", *DIMENSIONS], rows)


if __name__ == "__main__":
    main()
