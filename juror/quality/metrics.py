"""SkillEval's seven properties of a skill's text."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class QualityMetric:
    id: str
    name: str
    dimension: str
    meaning: str
    #: What `juror revise` asks of the model that writes.
    advice: str
    #: ``both`` is the relation between the description and the body.
    reads: Literal["rules", "description", "body", "both"]


METRICS = {
    metric.id: metric
    for metric in (
        QualityMetric(
            "A1",
            "format validity",
            "applicability",
            "The file follows the Agent Skills specification.",
            "Mend the frontmatter where it departs from the specification.",
            "rules",
        ),
        QualityMetric(
            "A2",
            "trigger clarity",
            "applicability",
            "The description says what the skill does, and when to use it.",
            "In the description, name what the skill does and the requests or files that call "
            "for it. Drop praise and generalities.",
            "description",
        ),
        QualityMetric(
            "B1",
            "consistency",
            "content quality",
            "The body delivers what the description claims.",
            "Make the description claim what the body covers, and no more.",
            "both",
        ),
        QualityMetric(
            "B2",
            "technical specificity",
            "content quality",
            "The body names tools, commands, parameters and units.",
            "Replace general advice with the exact commands, parameters, values and units.",
            "body",
        ),
        QualityMetric(
            "C1",
            "workflow integrity",
            "execution guidance",
            "Ordered steps lead from the input to the output.",
            "Give the procedure as numbered steps, from the input to the finished result.",
            "body",
        ),
        QualityMetric(
            "C2",
            "input and output explicitness",
            "execution guidance",
            "The formats, fields and schemas of inputs and outputs are stated.",
            "State what goes in and what comes out: formats, fields and types, with an example.",
            "body",
        ),
        QualityMetric(
            "D1",
            "failure awareness",
            "robustness",
            "Edge cases and failures are named, with the way to recover.",
            "Say what can go wrong, how to recognise it, and what to do then.",
            "body",
        ),
    )
}
#: The metrics that are directions in a model's hidden states.
LEARNED = tuple(metric.id for metric in METRICS.values() if metric.reads != "rules")
#: Those that agree with ratings of real skills beyond what length explains. No other is called a
#: skill's weakest, or steers a revision unasked.
VALIDATED = ("B2", "C1", "C2", "D1")
