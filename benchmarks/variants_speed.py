"""Time ``juror build-variants`` on 1,000 real skills, and on ever larger made-up ones.

python benchmarks/variants_speed.py --skills DIR [DIR ...]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from juror.settings import Settings
from juror.skills.library import scan_library
from juror.variants.build import build_bundle
from juror.variants.paradigms import LAYOUTS


def gather(roots: list[Path], count: int, target: Path) -> int:
    """Copy a seeded sample of the skills side by side."""
    skills = [(library, skill) for library in map(scan_library, roots) for skill in library.skills]
    chosen = random.Random(0).sample(skills, min(count, len(skills)))
    for number, (library, skill) in enumerate(chosen):
        for name, file in library.tree(skill).files.items():
            file.copy_to(target / str(number) / Path(skill).name / name)
    return len(chosen)


def large_skill(folder: Path, sections: int) -> None:
    """Half of its blocks repeat, which is the hard case for matching."""
    words = random.Random(0)
    body = ["---\nname: large\ndescription: A large skill.\n---\n# Large\n"]
    for number in range(sections):
        text = " ".join("".join(words.choices("abcdefghij", k=6)) for _ in range(40))
        body.append(
            f"## Topic {number}\n\nThe {text}, as in [the first](#topic-0).\n\n### Example\n\n"
            "- Check the total.\n- Never round it.\n\n```bash\nrun --all\n```\n"
        )
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("\n".join(body))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=Path, nargs="*", default=[])
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if count := gather(arguments.skills, arguments.count, scratch / "real"):
            command = ["build-variants", "--skills", "real", "--out", "out", "--concurrency", "2"]
            before = os.times()
            done = subprocess.run(
                [sys.executable, "-m", "juror", *command],
                cwd=scratch,
                capture_output=True,
                text=True,
            )
            after = os.times()
            cpu = sum(after[2:4]) - sum(before[2:4])
            print(done.stdout.splitlines()[-1])
            print(f"{count} skills: {after.elapsed - before.elapsed:.1f} s, {cpu:.1f} s of CPU")
        for sections in (100, 1000, 10_000):
            source = scratch / f"source-{sections}"
            large_skill(source / "large", sections)
            began = time.process_time()
            settings = Settings(cache_dir=scratch / "cache")
            built = build_bundle(source, scratch / str(sections), LAYOUTS, settings=settings)
            size = (source / "large/SKILL.md").stat().st_size / 1000
            passed = all(each.preserved for each in built.values())
            print(
                f"{size:,.0f} kB: {time.process_time() - began:.2f} s of CPU, preserved: {passed}"
            )


if __name__ == "__main__":
    main()
