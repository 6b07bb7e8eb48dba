"""A release's folder: where each artifact lies, and whether it is still what was recorded."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from juror.errors import JurorError
from juror.files import file_hash, folder_digest, write_atomically
from juror.routing.benchmark import RoutingTask
from juror.routing.gate.ledger import ReleaseLedger
from juror.routing.gate.records import (
    Arm,
    GateAttempt,
    GateStage,
    Manifest,
    MissingEvidence,
    Registration,
    ReleaseRecord,
)
from juror.routing.index_file import read_index
from juror.routing.library import SkillLibrary

REGISTRATION = "registration.json"
MANIFEST = "manifest.json"
SKILLS = "sealed/skills.json"
TRAINING = "sealed/training.jsonl"
HELD_OUT = "sealed/held-out.jsonl"
POSITIVES = "data/positives.jsonl"
NEGATIVES = "data/negatives.jsonl"

_TASK = TypeAdapter(RoutingTask)


def model_folder(arm: Arm, seed: int) -> str:
    """The frozen arm's weights are the same for every seed, and are kept once."""
    return "models/A" if arm == "A" else f"models/{arm}-{seed}"


def results_file(stage: GateStage, arm: Arm, seed: int) -> str:
    return f"{stage}/{arm}-{seed}.jsonl"


def text_digest(text: str) -> str:
    """What ``ReleaseFolder.digest`` will give for a file of this text."""
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def weights_digest(model: Path) -> str:
    """Of the weights alone, so that a model is still known with a README, or through links."""
    hashes = sorted(file_hash(file) for file in model.rglob("*.safetensors"))
    return f"sha256:{hashlib.sha256(b''.join(hashes)).hexdigest()}"


@dataclass(frozen=True)
class ReleaseFolder:
    root: Path

    @classmethod
    def at(cls, root: Path) -> "ReleaseFolder":
        if not any((root / name).exists() for name in (REGISTRATION, MANIFEST, SKILLS)):
            raise JurorError(f"{root}: is no release's folder. Make one with `juror route train`.")
        return cls(root)

    def digest(self, name: str) -> str:
        path = self.root / name
        return folder_digest(path) if path.is_dir() else f"sha256:{file_hash(path).hex()}"

    def write_record(self, name: str, record: ReleaseRecord) -> None:
        write_atomically(self.root / name, record.model_dump_json(indent=2) + "\n")

    def write_rows(self, name: str, rows: Iterable[object]) -> None:
        lines = (json.dumps(row, default=asdict) + "\n" for row in rows)
        write_atomically(self.root / name, "".join(lines))

    def tasks(self, name: str) -> tuple[RoutingTask, ...]:
        lines = (self.root / name).read_bytes().splitlines()
        return tuple(_TASK.validate_python(json.loads(line)) for line in lines)

    def library(self) -> SkillLibrary:
        return SkillLibrary(tuple(read_index(self.root / SKILLS)))

    def results(self, attempts: Iterable[GateAttempt]) -> str:
        """Every model's routes, as far as their files are still there."""
        names = (results_file(a.stage, f.arm, f.seed) for a in attempts for f in a.figures)
        files = (self.root / name for name in names)
        return "".join(file.read_text(encoding="utf-8") for file in files if file.exists())

    def verified(self, ledger: ReleaseLedger) -> tuple[Registration, Manifest]:
        """The ledger vouches for these two, and they for every other file and model."""
        registration = Registration.model_validate_json(self._vouched(REGISTRATION, ledger))
        manifest = Manifest.model_validate_json(self._vouched(MANIFEST, ledger))
        models = {model.folder: model.digest for model in manifest.models}
        self.require(manifest.files | registration.sealed | models)
        return registration, manifest

    def require(self, digests: Mapping[str, str]) -> None:
        for name, digest in digests.items():
            if self.digest(self._present(name)) != digest:
                raise MissingEvidence(
                    f"{self.root / name}: is not what was recorded. "
                    "Put the original back, or train a new release."
                )

    def _vouched(self, name: str, ledger: ReleaseLedger) -> bytes:
        digest = self.digest(self._present(name))
        event = "registered" if name == REGISTRATION else "trained"
        if all(entry.artifact != digest for entry in ledger.entries(event)):
            raise MissingEvidence(
                f"{self.root / name}: {ledger.path} has no record of it as it now is. If it was "
                "edited, put the original back; if the ledger is elsewhere, give --ledger."
            )
        return (self.root / name).read_bytes()

    def _present(self, name: str) -> str:
        if not (self.root / name).exists():
            raise MissingEvidence(
                f"{self.root / name}: is missing. Put it back, or train a new release."
            )
        return name
