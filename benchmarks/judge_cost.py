"""What a judge is sent for SkillLearnBench's 100 Claude Code logs. No model is called.

    python benchmarks/judge_cost.py --logs PATH/TO/SkillLearnBench

Each log is read with its skills and its task. The script also checks that nothing is held back:
each part of an access's content must meet each later step, whole, in some window.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from juror.analysis.catalog import read_catalog
from juror.analysis.judge.aliases import ALIAS
from juror.analysis.judge.blinding import BlindedTrial
from juror.analysis.judge.calls import StoredCalls
from juror.analysis.judge.cases import Case
from juror.analysis.judge.model_judge import Question, length_of, questions_for
from juror.analysis.trial import examine
from juror.files import read_text
from juror.trajectories.logs.claude_code import read_claude_code


def trials(root: Path) -> Iterator[list[Case]]:
    for log in sorted(root.glob("eval_keypoints/*/*/claude-code.txt")):
        family, task = log.parts[-3:-1]
        trajectory = read_claude_code(read_text(log))
        instruction = read_text(root / "tasks" / family / task / "instruction.md")
        trajectory.extra = (trajectory.extra or {}) | {"instruction": instruction}
        trial = examine(trajectory, read_catalog(root / "skills/human_authored" / family), None)
        blinded = BlindedTrial(trial)
        yield [blinded.case(access)[0] for access in trial.accesses if trial.assessable(access)]


def pairs_apart(number: int, case: Case, questions: Sequence[Question]) -> int:
    """How many pairs of a part and a later step are in no window together."""
    together = {
        (part.text, step.agent)
        for question in questions
        for part in question.window.content.get(number, ())
        for step in question.window.steps
    }
    return sum((text, step.agent) not in together for text in case.content for step in case.later)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=Path, required=True, help="a checkout of SkillLearnBench")
    counts = Counter[str]()
    for cases in trials(parser.parse_args().logs):
        questions = questions_for(cases, "any", StoredCalls(None, None))
        counts["logs"] += 1
        counts["accesses to judge"] += len(cases)
        counts["calls"] += len(questions)
        counts["characters"] += sum(length_of(question.messages) for question in questions)
        for number, case in enumerate(cases, start=1):
            written = {alias for step in case.steps for alias in ALIAS.findall(step.agent)}
            marked = {alias for step in case.steps for alias in ALIAS.findall(step.result)}
            counts["pairs of a part and a later step kept apart"] += pairs_apart(
                number, case, questions
            )
            counts["accesses whose alias is in no step"] += case.resource not in written | marked
            # An activation names a skill, and no file.
            counts["accesses, but for activations, whose alias the agent never writes"] += (
                case.kind != "activate" and case.resource not in written
            )
    for name, count in counts.items():
        print(f"{count:>10,}  {name}")


if __name__ == "__main__":
    main()
