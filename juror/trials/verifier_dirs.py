"""Where the verifier's files and its reward lie while it runs.

Alone in its sandbox, a verifier gets plain folders. If the agent left processes running, they
must live on, since the task may be a server, yet they must not read the tests or write the
reward. Then both folders move to a hidden vault, and their usual paths become links that pass
through ``/proc/<verifier>/cwd``. The kernel lets only processes of the verifier's user and group
follow such a link, root included, and the verifier runs in a group that nothing else has.
"""

import secrets
import shlex
from dataclasses import dataclass, field

from juror.tasks.model import Script
from juror.trials.scripts import each, section
from juror.trials.verifier_result import REPORTS

_LOGS = "/logs/verifier"


@dataclass(frozen=True)
class VerifierDirs:
    tests: Script
    root: str
    uid: int

    @property
    def tests_folder(self) -> str:
        """Where the tests are unpacked."""
        return self.root + self.tests.target

    def user(self, name: str | None) -> str | None:
        """How this user must run to count as the verifier."""
        return "0" if name is None and not self.uid else name

    def prepare(self, unpack: str) -> str:
        """A script for root that clears away whatever the agent left there, then unpacks."""
        script = self._clear() + each("mkdir -p", [self.tests_folder, self.root + _LOGS]) + unpack
        for link in self.tests.links:
            script += each("ln -s", [self.tests_folder, self.root + link])
        if self.uid and not self.root:
            script += each(f"chown -R {self.uid}", [self.tests_folder, _LOGS])
        return script

    def launch(self) -> str:
        """The verifier's own script."""
        return shlex.quote(f"{self.root}{self.tests.target}/{self.tests.entry}")

    def enter_logs(self) -> str:
        """A script that enters the folder of the reward, and reports any tampering."""
        return each("cd", [self.root + _LOGS], "2>/dev/null || exit 0")

    def _clear(self) -> str:
        logs = shlex.quote(f"{self.root}/logs")
        script = f"[[ -d {logs} && ! -L {logs} ]] || {{ rm -f {logs}; mkdir {logs}; }}\n"
        paths = [self.tests.target, *self.tests.links, _LOGS]
        return script + each("rm -rf", [self.root + path for path in paths])


@dataclass(frozen=True)
class GuardedVerifierDirs(VerifierDirs):
    """Only ever used in a container: it signals every process that it can see."""

    gid: int = field(default_factory=lambda: 50_000 + secrets.randbelow(10_000))
    vault: str = field(default_factory=lambda: f"/.{secrets.token_hex(8)}")
    gate: str = field(default_factory=lambda: f"/.{secrets.token_hex(8)}")

    @property
    def tests_folder(self) -> str:
        return f"{self.vault}/tests"

    def user(self, name: str | None) -> str:
        return f"{0 if name == '0' else self.uid}:{self.gid}"

    def prepare(self, unpack: str) -> str:
        assert not self.root
        # Everything else is paused meanwhile, so that nothing can slip in between two steps.
        script = "trap 'kill -CONT -1' EXIT; kill -STOP -1; kill -CONT -- -$$\n" + self._clear()
        script += f"rm -rf {self.vault} {self.gate}\nmkdir -m 711 {self.vault} {self.gate}\n"
        script += f"mkdir {self.vault}/tests {self.vault}/logs\n{unpack}"
        script += f"chown -R {self.uid}:{self.gid} {self.vault} {self.gate}\n"
        return script + "".join(each("ln -sT", [to, path]) for path, to in self._links().items())

    def launch(self) -> str:
        return (
            f"cd {self.vault} && ln -s /proc/$BASHPID/cwd {self.gate}/key || exit\n"
            f'(cd "$OLDPWD"; {super().launch()}); exit'
        )

    def enter_logs(self) -> str:
        # The links, the reports, and any folder that the verifier made itself, are in its group.
        script = section("tampered") + each("find", self._links(), self._foreign())
        script += f"[ -L {_LOGS} ] && cd {self.vault}/logs || cd {_LOGS} || exit 0\n"
        return script + each("find", REPORTS, f"{self._foreign()} 2>/dev/null")

    def _foreign(self) -> str:
        return f"-maxdepth 0 ! -gid {self.gid}"

    def _links(self) -> dict[str, str]:
        tests = dict.fromkeys([self.tests.target, *self.tests.links], f"{self.gate}/key/tests")
        return tests | {_LOGS: f"{self.gate}/key/logs"}
