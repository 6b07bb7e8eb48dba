"""An append-only record of every release, and of the prompts that each has used up.

It lies outside the releases' folders, so that deleting one forgets nothing. It guards against
mistakes, not against someone who sets out to rewrite it: for that, keep it in version control.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from juror.errors import JurorError
from juror.files import read_text
from juror.routing.gate.records import GateAttempt, GateStage, MissingEvidence, ReleaseRecord
from juror.routing.library import fingerprint
from juror.store.tables.runs import now

LEDGER_NAME = "routing-ledger.jsonl"
_VERSION = 1
_LIMIT = 256 * 2**20


class LedgerEntry(ReleaseRecord):
    event: Literal["registered", "trained", "opened", "decided"]
    release: str
    time: str = Field(default_factory=now)
    #: The digest of the registration, of the manifest, or of the tasks that were opened.
    artifact: str | None = None
    stage: GateStage | None = None
    #: The keys of the prompts that were set aside for training, and that were held out.
    training: tuple[str, ...] = ()
    held_out: tuple[str, ...] = ()
    #: The digests of the weights that were trained.
    models: tuple[str, ...] = ()
    attempt: GateAttempt | None = None
    #: The digest of each file of the attempt's routes.
    files: dict[str, str] = Field(default_factory=dict)


class ReleaseLedger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out, so that two cannot both take the one attempt."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            yield

    def entries(self, event: str | None = None) -> list[LedgerEntry]:
        return [entry for _, entry in self._read() if event in (None, entry.event)]

    def find(self, release: str, event: str, stage: GateStage) -> list[LedgerEntry]:
        return [e for e in self.entries(event) if (e.release, e.stage) == (release, stage)]

    def result(self, release: str, stage: GateStage) -> LedgerEntry | None:
        """Merged branches may each have made the one attempt. Their order must not decide."""
        decided = self.find(release, "decided", stage)
        if len({entry.attempt.improved for entry in decided if entry.attempt}) > 1:
            raise MissingEvidence(
                f"{self.path}: holds {len(decided)} {stage} attempts of release {release}, which "
                "may have one, and they disagree. Train a new release."
            )
        return next(iter(decided), None)

    def earlier_attempts(self, release: str, prompts: Iterable[str]) -> list[str]:
        """The other releases that have been judged on any of these prompts' keys."""
        return self._holding_out("opened", prompts, {release})

    def unjudged_rivals(self, release: str, prompts: Iterable[str]) -> list[str]:
        """The other releases that were trained to be judged on any of them, and never were."""
        trained, opened = ({e.release for e in self.entries(n)} for n in ("trained", "opened"))
        sharing = self._holding_out("registered", prompts, opened | {release})
        return [each for each in sharing if each in trained]

    def append(self, entry: LedgerEntry) -> None:
        with self.held():
            lines = self._read()
            line = {
                "version": _VERSION,
                "previous": lines[-1][0] if lines else None,
                "entry": entry.model_dump(mode="json"),
            }
            # An editor may have taken the last line's end away.
            start = "\n" if lines and not self.path.read_bytes().endswith(b"\n") else ""
            with self.path.open("a", encoding="utf-8") as file:
                file.write(start + json.dumps(line | {"digest": fingerprint(line)}) + "\n")
                file.flush()
                os.fsync(file.fileno())

    def _holding_out(self, event: str, prompts: Iterable[str], but: set[str]) -> list[str]:
        keys = set(prompts)
        found = (e.release for e in self.entries(event) if not keys.isdisjoint(e.held_out))
        return [release for release in dict.fromkeys(found) if release not in but]

    def _read(self) -> list[tuple[str, LedgerEntry]]:
        """Each line names an earlier one. Any will do, so that two branches' lines can merge."""
        text = read_text(self.path, _LIMIT) if self.path.exists() else ""
        lines: dict[str, LedgerEntry] = {}
        for number, written in enumerate(text.split("\n"), 1):
            if not written.strip():
                continue
            try:
                line = json.loads(written)
                digest = line.pop("digest")
                if line["version"] > _VERSION:
                    raise JurorError(f"{self.path}: written by a newer juror. Upgrade juror.")
                if digest != fingerprint(line):
                    raise self._damaged(f"line {number} was edited")
                if line["previous"] is not None and line["previous"] not in lines:
                    raise self._damaged(f"a line before line {number} was removed")
                lines[digest] = LedgerEntry.model_validate(line["entry"])
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                raise self._damaged(f"line {number} is no ledger entry") from error
        return list(lines.items())

    def _damaged(self, cause: str) -> MissingEvidence:
        return MissingEvidence(f"{self.path}: {cause}. Restore the ledger, or check --ledger.")
