'''The measures of one trial's trajectory.

To add one, put a file like this in this folder. juror then stores the value for each trial,
lists it in the view ``trial_measures``, and compares it between conditions in every report::

    from juror.analysis.judged_trial import JudgedTrial
    from juror.analysis.measures.base import Dimension, Unit, measure

    @measure("Tool calls", Dimension.EFFICIENCY, Unit.COUNT)
    def tool_calls(trial: JudgedTrial) -> int:
        """How many tools the agent called."""
        return sum(len(step.calls) for step in trial.steps)
'''

import importlib
import math
import pkgutil

from juror.analysis.judged_trial import JudgedTrial
from juror.analysis.measures.base import Measure


def _find_measures() -> dict[str, Measure]:
    found: dict[str, Measure] = {}
    for file in pkgutil.iter_modules(__path__):
        for item in vars(importlib.import_module(f"{__name__}.{file.name}")).values():
            if isinstance(item, Measure) and found.setdefault(item.name, item) is not item:
                raise ValueError(f"two measures are named {item.name}")
    return found


MEASURES = _find_measures()


def measure_trial(trial: JudgedTrial) -> dict[str, float | None]:
    """Every measure by name. What cannot be measured is ``None``."""
    values = ((name, each(trial)) for name, each in MEASURES.items())
    return {name: v if v is not None and math.isfinite(v) else None for name, v in values}
