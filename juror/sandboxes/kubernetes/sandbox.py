"""One running pod. Whatever happens to it from outside must never pass for a process's exit."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, suppress

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.base import Channel
from juror.sandboxes.kubernetes.cluster import Cluster, Declined
from juror.sandboxes.kubernetes.launch import STUB, Launcher
from juror.sandboxes.kubernetes.spec import network_label
from juror.sandboxes.kubernetes.streams import ExecChannel, Exit
from juror.sandboxes.kubernetes.watch import Pod, Watch
from juror.sandboxes.shell import INTERNAL_TIMEOUT

_KILLED = (137, 255)
#: A process does nothing until its script arrives, so a failed connection is safe to try again.
_CONNECT_PAUSES = (0, 0.5, 2, 5)
#: How long a node may take to report a container that has died.
_REPORT_SEC = 20
#: For a network plugin to act on a pod's new label. Nothing reports when it has.
_POLICY_SEC = 2
#: How runtimes say that the container lives, but the program cannot start in it.
_NOT_STARTED = ("not found in $PATH", "no such file", "permission denied", "exec format error")


class Processes:
    """Runs scripts as root in a pod."""

    def __init__(self, cluster: Cluster, watch: Watch, pod: Pod) -> None:
        self._cluster = cluster
        self._watch = watch
        self._pod = pod

    def open(self, script: str) -> ExecChannel:
        return self._open(script, self._check_ended)

    def run(
        self, script: str, stdin: Iterable[bytes] = (), timeout: float = INTERNAL_TIMEOUT
    ) -> str:
        """Run one of the backend's own steps, which must succeed."""
        with closing(self.open(script)) as channel:
            threading.Thread(target=_feed, args=(channel, stdin), daemon=True).start()
            output = _drain(channel, timeout)
        if channel.exit is None:
            raise self._pod.fail(Fault(ErrorKind.ENGINE, "a step in the pod did not end"))
        if channel.exit.code != 0:
            raise Fault(ErrorKind.SANDBOX_BROKEN, f"a step in the pod failed: {output[-300:]}")
        return output

    def label(self, labels: dict[str, str]) -> None:
        self._cluster.label(self._pod.name, labels)

    def check_alive(self) -> None:
        """Raise unless the container still runs. Its node's report would come too late to tell."""
        self._refresh()
        with closing(self._open(":", lambda _: None)) as channel:
            _drain(channel, INTERNAL_TIMEOUT)
        ended = channel.exit
        if ended and (ended.code == 0 or _could_not_start(ended)):
            return
        self._pod.check(_REPORT_SEC)
        # No process starts, yet the pod runs: its own have used up its memory or its process ids.
        if not (ended and (ended.code is not None or "OCI runtime" in ended.message)):
            raise self._lost("the pod's node does not answer")

    def _open(self, script: str, on_end: Callable[[Exit | None], None]) -> ExecChannel:
        for pause in _CONNECT_PAUSES:
            self._pod.check(pause)
            try:
                websocket = self._connect()
            except Declined as declined:
                said = str(declined)
                self._refresh()
                continue
            channel = ExecChannel(websocket, self._check_known, on_end)
            _feed(channel, [script.replace("\0", "").encode(errors="replace") + b"\0"])
            return channel
        self._pod.check(_REPORT_SEC)
        raise self._lost(f"no process can be started in the pod: {said}")

    def _connect(self) -> object:
        """On a thread of its own, since the client would wait for a frozen node without end."""
        made: Future[object] = Future()

        def connect() -> None:
            try:
                made.set_result(self._cluster.exec(self._pod.name, STUB))
            except Exception as error:
                made.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()
        for _ in range(int(INTERNAL_TIMEOUT)):
            if wait([made], 1).done:
                return made.result()
            self._check_known()
        raise self._lost("the pod's node does not answer")

    def _check_known(self) -> None:
        self._pod.check()
        if self._watch.is_deaf:
            raise self._lost("the connection to the cluster stalled")

    def _check_ended(self, ended: Exit | None) -> None:
        self._pod.check()
        if ended is None or ended.code is None or ended.code in _KILLED:
            self.check_alive()
        if ended is None:
            raise self._lost("the connection to the pod was cut")
        if ended.code is None and not (_could_not_start(ended) or "OCI runtime" in ended.message):
            raise self._lost(f"the pod's node lost a process: {ended.message}")

    def _refresh(self) -> None:
        self._pod.update(self._cluster.read(self._pod.name))
        self._pod.check()

    def _lost(self, detail: str) -> Fault:
        return self._pod.fail(Fault(ErrorKind.ENGINE, detail))


class PodSandbox:
    root = ""

    def __init__(self, processes: Processes, launcher: Launcher, *, may_go_online: bool) -> None:
        self._processes = processes
        self._launcher = launcher
        self._may_go_online = may_go_online
        self.workdir = launcher.workdir

    def open(self, argv: Sequence[str], *, user: str | None, env: Mapping[str, str]) -> Channel:
        return self._processes.open(self._launcher.process(argv, user, env))

    def restart(self) -> None:
        """The container itself stays, since a new one would have none of the files."""
        self._processes.run(self._launcher.restart())

    def set_online(self, online: bool) -> None:
        """The pod of an agent with no network has none from the start, so there is none to cut."""
        if online and self._may_go_online:
            self._processes.label(network_label(online=True))
            self._may_go_online = False
            time.sleep(_POLICY_SEC)


def _could_not_start(ended: Exit) -> bool:
    return "bash" in ended.message and any(words in ended.message for words in _NOT_STARTED)


def _feed(channel: Channel, chunks: Iterable[bytes]) -> None:
    """The reader finds out why a stream broke."""
    with suppress(OSError, ValueError):
        for chunk in chunks:
            channel.send(chunk)


def _drain(channel: Channel, timeout: float) -> str:
    output, end = b"", time.monotonic() + timeout
    while (left := end - time.monotonic()) > 0 and (data := channel.receive(left)) != b"":
        output = (output + (data or b""))[-(2**16) :]
    return output.decode(errors="replace")
