"""Read the thresholds that a user wants to register."""

from pathlib import Path

from pydantic import ValidationError

from juror.errors import JurorError, explain
from juror.files import read_toml
from juror.routing.gate.records import ReleaseThresholds


def read_thresholds(path: Path | None) -> ReleaseThresholds:
    """What the file leaves out keeps its default."""
    if path is None:
        return ReleaseThresholds()
    if not (written := read_toml(path)):
        raise JurorError(f"{path}: sets no threshold. For the defaults, leave --thresholds out.")
    values = {key.lower().replace("-", "_"): value for key, value in written.items()}
    if len(values) < len(written):
        raise JurorError(f"{path}: a threshold is given twice, in two spellings. Remove one.")
    try:
        return ReleaseThresholds.model_validate(values, strict=True)
    except ValidationError as error:
        known = ", ".join(ReleaseThresholds.model_fields)
        raise JurorError(f"{path}: {explain(error)}. The thresholds are {known}.") from error
