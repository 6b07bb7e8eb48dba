"""Drop a recorded reward where the trial's own files show that it is not the agent's doing."""

import re
from pathlib import Path

from juror.files import read_text
from juror.importers.model import ImportedResult
from juror.models.failures import Cause, classify
from juror.outcomes import ErrorKind, Flag, Outcome
from juror.tasks.model import Task
from juror.trajectories.logs.events import LOG_LIMIT
from juror.trials.downloads import failed_download_of, sources_of
from juror.trials.installs import failed_install

_STATUS = re.compile(r"(?:HTTP|API Error:|status(?: code)?:?|Error code:) ([45]\d\d)\b", re.I)
#: What agents say in their own words, where ``classify`` knows only those of providers.
_CAUSES = {
    Cause.CONTEXT_FULL: "ran out of room|output token maximum|(request|image|PDF) (was )?too large",
    Cause.REFUSED: "usage polic|content filtering|safety (measures|systems)|cybersecurity risk",
    Cause.ACCESS: "quota|usage limit|hit your \\w* ?limit|credit|unpaid|budget has been exceeded"
    "|not logged in|/login|api key|unauthorized",
}
_OUTAGE = re.compile(
    r"API Error|rate.?limit|too many requests|overloaded|at capacity|high demand|unavailable"
    r"|stream (disconnected|closed|error)|connect|timed out|server error|retry limit",
    re.IGNORECASE,
)
_FLAGS = {
    Cause.CONTEXT_FULL: Flag.CONTEXT_FULL,
    Cause.REFUSED: Flag.REFUSED,
    Cause.BAD_OUTPUT: Flag.BAD_REQUEST,
}
_ACCOUNT = (Cause.ACCESS, Cause.QUOTA, Cause.UNSUPPORTED)
#: A more exact cause, which the harness recorded, is not replaced.
_EXPLAINED = (ErrorKind.INTERRUPTED, ErrorKind.PROVIDER, ErrorKind.CREDENTIALS)

#: Stands in for a verifier's script, which a job does not keep: the installs that most make.
_USUAL_INSTALLS = "apt-get install; pip install pytest uv; uvx pytest; playwright install"
#: Without the script, these may as well be the verifier's calls to the agent's own server.
_CURL_TO_ANY_SERVER = re.compile(r"^curl: \((?:7|22|28|56)\).*", re.MULTILINE)


def apply_final_error(result: ImportedResult, message: str, *, had_acted: bool) -> None:
    """Treat the error that ended the agent's log as juror does in its own trials."""
    cause = _cause(message)
    if cause is None:
        return
    # A rejected first request holds nothing of the agent's making.
    own_request = cause in (Cause.BAD_CONTENT, Cause.REJECTED) and had_acted
    if flag := Flag.BAD_REQUEST if own_request else _FLAGS.get(cause):
        result.flags = list(dict.fromkeys([*result.flags, flag.value]))
    elif result.error_kind not in _EXPLAINED:
        kind = ErrorKind.CREDENTIALS if cause in _ACCOUNT else ErrorKind.PROVIDER
        result.void(kind, f"the agent's log ends in: {message}"[:2000])


def _cause(message: str) -> Cause | None:
    """``None`` for an error that is not clearly one of a model call."""
    status = _STATUS.search(message)
    cause = classify(int(status[1]) if status else None, message).cause
    if cause is Cause.REJECTED or (cause is Cause.OUTAGE and not status):
        for worded, words in _CAUSES.items():
            if re.search(words, message, re.IGNORECASE):
                return worded
    return cause if status or cause is not Cause.OUTAGE or _OUTAGE.search(message) else None


def check_verifier(
    result: ImportedResult, trial: Path, task: Task | None, pass_mark: float | None
) -> None:
    """A verifier that could not get its tools or data has not judged the agent."""
    gave_none = result.error_kind in (ErrorKind.NO_REWARD, ErrorKind.BAD_REWARD)
    if not gave_none and Outcome.of(result.reward, pass_mark) is not Outcome.FAILED:
        return
    for folder in (trial / "verifier", *sorted(trial.glob("steps/*/verifier"))):
        if cause := _hindrance(folder, task):
            result.void(ErrorKind.VERIFIER_INSTALL, cause)
            return


def _hindrance(folder: Path, task: Task | None) -> str | None:
    logs = [folder / "test-stdout.txt", folder / "test-stderr.txt"]
    output = "\n".join(read_text(log, LOG_LIMIT) for log in logs if log.is_file())
    script = sources_of(task.tests, "*.sh") if task else ""
    if not script and ": command not found" not in output:
        output = _CURL_TO_ANY_SERVER.sub("", output)
    if line := failed_install(script or _USUAL_INSTALLS, output, (folder / "ctrf.json").is_file()):
        return f"the verifier's own install failed: {line}"
    if task and (download := failed_download_of(task, output)) and download.certain:
        return f"the verifier could not fetch its own data: {download.line}"
    return None
