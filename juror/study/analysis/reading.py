"""Read stored trials for analysis, and note those that cannot be read."""

from juror.errors import JurorError
from juror.store.analyses import Subject
from juror.store.database import Store
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.catalog import Catalog, read_catalog
from juror.trajectories.trial import Trial, read_trial


class TrialReader:
    """Reads trials one by one. It keeps one catalog, so give it one arm after another."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: tuple[tuple[str, str | None], Catalog | None] | None = None
        #: In order, and each once.
        self.problems: dict[str, None] = {}

    def catalog(self, subject: Subject) -> Catalog | None:
        if subject.skills is None:
            return Catalog(self._store.folder, {}) if subject.own else None
        key = subject.skills, subject.evidence
        if self._last is None or self._last[0] != key:
            self._last = key, self._read_catalog(*key)
        return self._last[1]

    def trial(self, subject: Subject, catalog: Catalog | None) -> Trial | None:
        """``None`` if there is no trajectory, or none that can be read."""
        if subject.artifacts is None:
            return None
        try:
            folder = self._store.locate(subject.artifacts)
            if folder.is_dir() and not TrialPaths(folder).trajectory.exists():
                return None
            return read_trial(folder, catalog)
        except JurorError as error:
            self.problems[f"{error} Its trial has no measures of access."] = None
        except Exception as error:  # A flaw in juror must not cost a paid run its report.
            self.problems[f"{subject.artifacts}: juror failed to analyse it: {error!r}."] = None
        return None

    def _read_catalog(self, skills: str, evidence: str | None) -> Catalog | None:
        try:
            manifests = self._store.locate(evidence) if evidence else None
            return read_catalog(self._store.locate(skills), manifests)
        except (JurorError, OSError) as error:
            cause = f"{skills}: {error.strerror}." if isinstance(error, OSError) else error
            self.problems[f"{cause} Skill files are inferred from the trajectories."] = None
            return None
