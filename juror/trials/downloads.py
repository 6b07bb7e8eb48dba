"""Tell a verifier that could not download its data from one that failed the agent.

Such a verifier usually goes on, finds nothing to compare with, and writes a reward of 0.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from juror.files import read_text
from juror.tasks.model import Script, Task
from juror.trials.installs import is_install

_ADDRESS = re.compile(r"\b(?:https?|ftp)://(?:[^/\s@]*@)?(\w[\w.-]*)(?::(\d+))?")
_FETCHES = re.compile(r"\b(?:curl|wget|git clone|urlopen|urlretrieve|requests|httpx|read_csv)\b")
#: What curl, wget, git and Python's HTTP clients say when a server is out of reach or refuses.
_FETCH_FAILED = re.compile(
    r"curl: \((?:5|6|7|18|22|28|35|52|56|60)\)|unable to resolve host address|ERROR [45]\d\d: "
    r"|Connecting to \S+.*failed: |fatal: unable to access|Max retries exceeded with url"
    r"|<urlopen error|HTTP Error [45]\d\d|[45]\d\d (?:Client|Server) Error|httpx\.Connect\w+"
)
#: Where those messages name the server. Some name none.
_SERVER = re.compile(r"(?:://|host='|host: |address \W|[cC]onnect(?:ing)? to )(\w[\w.-]*\w)")
#: Library calls that download from an address of their own, and what each says when that fails.
_LIBRARY_CALLS = {
    r"nltk\.download": r"\[nltk_data\] Error loading.*",
    r"from_pretrained|SentenceTransformer|load_dataset|hf_hub_download|snapshot_download": (
        r"[Cc]ouldn't (?:connect to 'https://huggingface\.co|reach '.*' on the Hub).*"
    ),
}
_OPTIONAL = re.compile(r"\|\|\s*(?:true|:)\s*$")


@dataclass(frozen=True)
class FailedDownload:
    #: The line of the verifier's output that shows it.
    line: str
    #: Whether the server is known to lie outside the sandbox. If not, it may be the agent's.
    certain: bool


def sources_of(script: Script | None, *patterns: str) -> str:
    """The text of the files of these patterns that lie beside a script."""
    paths = [path for each in patterns for path in script.folder.glob(each)] if script else []
    return "".join(f"\n{read_text(path)}" for path in sorted(paths) if path.is_file())


def failed_download_of(task: Task, output: str) -> FailedDownload | None:
    assignment = task.instruction + sources_of(task.solution, "*.sh", "*.py")
    return failed_download(sources_of(task.tests, "*.sh", "*.py"), output, assignment)


def failed_download(sources: str, output: str, assignment: str = "") -> FailedDownload | None:
    """A failed request to an address that the verifier's own ``sources`` name.

    ``assignment`` is the task's instruction and solution. A local port that it names is the
    agent's to serve, so a failure there is the agent's.
    """
    for calls, message in _LIBRARY_CALLS.items():
        if re.search(calls, sources) and (said := re.search(message, output)):
            return FailedDownload(said[0][:200], certain=True)
    hosts = {
        host
        for host, port in _addresses(sources)
        if not _is_local(host) or (port and not re.search(rf"\b{port}\b", assignment))
    }
    for line in filter(_FETCH_FAILED.search, output.splitlines()):
        named = _SERVER.search(line)
        if named and named[1].lower() in hosts:
            return FailedDownload(line.strip()[:200], certain=not _is_local(named[1].lower()))
        if not named and hosts:
            # It could as well be a request to the agent's server, if the verifier makes any.
            certain = not any(_is_local(host) for host, _ in _ADDRESS.findall(sources))
            return FailedDownload(line.strip()[:200], certain)
    return None


def _addresses(sources: str) -> Iterator[tuple[str, str]]:
    """The hosts and ports that the verifier needs, apart from those that it installs from."""
    lines = sources.replace("\\\n", " ").splitlines()
    code = [line for line in lines if not line.lstrip().startswith("#")]
    if not _FETCHES.search("\n".join(line for line in code if not is_install(line))):
        return
    for line in code:
        if not is_install(line) and not _OPTIONAL.search(line):
            yield from ((host.lower(), port) for host, port in _ADDRESS.findall(line))


def _is_local(host: str) -> bool:
    """The sandbox itself, or a service beside it."""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost"))
