"""Load every case of the evals in some repositories, and say why each of the rest does not load.

python benchmarks/evals_real.py FOLDER [FOLDER ...]
"""

import argparse
import logging
import re
import tempfile
from collections import Counter
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.tasks.evals.find import find_evals
from juror.tasks.evals.load import eval_loaders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    logging.disable()
    roots = parser.parse_args().folders
    paths = {each.resolve() for root in roots for each in root.rglob("evals*")}
    found = (find_evals(each) for each in sorted(paths) if each.name in ("evals", "evals.json"))
    counts: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    for evals in dict.fromkeys(filter(None, found)):
        with tempfile.TemporaryDirectory() as cache:
            counts["sets of evals"] += 1
            try:
                loaders = eval_loaders(evals, Settings(cache_dir=Path(cache)))
            except JurorError as error:
                counts["sets refused"] += 1
                print(error)
                continue
            for load in loaders.values():
                counts["cases"] += 1
                try:
                    task = load()
                except JurorError as error:
                    print(error)
                    continue
                counts["cases loaded"] += 1
                counts["cases with a note"] += bool(task.notes)
                counts["cases with no skill"] += task.skills is None
                counts["checks by code"] += sum(bool(each.check) for each in task.expectations)
                notes.update(
                    {re.sub(r"^\S+(?= is left)|(?<=since )\S+", "X", n) for n in task.notes}
                )
    for name, count in (*notes.most_common(), *counts.items()):
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
