"""Read stored trials for analysis, and note those that cannot be read."""

from contextlib import suppress

from juror.analysis.catalog import Catalog, read_catalog
from juror.analysis.trial import ParsedTrial, read_trial
from juror.errors import JurorError
from juror.store.analyses import TrialRef
from juror.store.database import Store
from juror.trajectories.artifacts import TrialPaths

_MOST_WARNINGS = 10


class TrialReader:
    """Reads trials one by one. It keeps one catalog, so give it one arm after another."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: tuple[tuple[str, str | None], Catalog | None] | None = None
        #: In order, and each once.
        self._problems: dict[str, None] = {}
        self._without_task: set[int] = set()

    def catalog(self, ref: TrialRef) -> Catalog | None:
        if ref.skills is None:
            return Catalog(self._store.folder, {}) if ref.own else None
        key = ref.skills, ref.evidence
        if self._last is None or self._last[0] != key:
            self._last = key, self._read_catalog(*key)
        return self._last[1]

    def trial(self, ref: TrialRef, catalog: Catalog | None) -> ParsedTrial | None:
        """``None`` if there is no trajectory, or none that can be read."""
        try:
            if ref.artifacts and self.expects_trajectory(ref):
                return read_trial(self._store.locate(ref.artifacts), catalog)
        except JurorError as error:
            self._problems[f"{error} Its trial has no measures of access."] = None
        except Exception as error:  # A flaw in juror must not cost a paid run its report.
            self._problems[f"{ref.artifacts}: juror failed to analyse it: {error!r}."] = None
        return None

    def expects_trajectory(self, ref: TrialRef) -> bool:
        """False if the trial left none, which is no problem. A folder that is gone is one."""
        if ref.artifacts is None:
            return False
        folder = self._store.folder / ref.artifacts
        with suppress(OSError):
            return not folder.is_dir() or TrialPaths(folder).trajectory.exists()
        return True

    def note_if_no_task(self, ref: TrialRef, trial: ParsedTrial) -> None:
        """Call this for a trial that goes to a judge."""
        if not trial.task.strip() and any(map(trial.assessable, trial.accesses)):
            self._without_task.add(ref.attempt_id)

    def warnings(self) -> list[str]:
        warnings = list(self._problems)
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"{more} more files are like that."]
        if self._without_task:
            warnings.append(
                f"trials whose log does not hold the task: {len(self._without_task)}. The judge "
                "then cannot tell what the task asked for from what the skill taught. Import them "
                "again with --tasks SUITE."
            )
        return warnings

    def _read_catalog(self, skills: str, evidence: str | None) -> Catalog | None:
        try:
            manifests = self._store.locate(evidence) if evidence else None
            return read_catalog(self._store.locate(skills), manifests)
        except (JurorError, OSError) as error:
            cause = f"{skills}: {error.strerror}." if isinstance(error, OSError) else error
            self._problems[f"{cause} Skill files are inferred from the trajectories."] = None
            return None
