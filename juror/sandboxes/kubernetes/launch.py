"""The scripts that stand in for what a pod lacks: a user and variables for exec, and a restart."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from juror.sandboxes.base import IDLE
from juror.sandboxes.kubernetes.images import DESCRIPTION, Description

#: All that exec's address, and so the cluster's audit log, ever shows. The rest is on its input.
STUB = ("bash", "-p", "-c", "LC_ALL=C IFS= read -r -d '' juror_script && eval \"$juror_script\"")
#: What a pod's first process exits with on a node that has another build of its image.
OTHER_BUILD = 97
_ENTRY, _ENTERED = "/dev/.juror-entry", "/dev/shm/.juror-entered"

#: Prints the first program that can change both user and group here.
FIND_SWITCH = r"""PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
if setpriv --reuid=1 --regid=1 --clear-groups true; then command -v setpriv
elif chroot --userspec=+1:+1 --groups= / true; then command -v chroot
else echo; fi 2>/dev/null
"""
_SWITCHES = {
    "setpriv": '--reuid="$juror_uid" --regid="$juror_gid" --groups="$juror_gid$juror_groups" --',
    "chroot": '--userspec="+$juror_uid:+$juror_gid" --groups="$juror_gid$juror_groups" '
    "--skip-chdir /",
}
# Reads USER[:GROUP] as container runtimes do. A task's set-up may have made the user.
_LOOK_UP = r"""
juror_look_up() {
  local user=${1%%:*} group= name= entry id primary home members
  [[ $1 != *:* ]] || group=${1#*:}
  juror_uid=$user juror_gid=0 juror_groups= juror_home=/
  while IFS=: read -r entry _ id primary _ home _; do
    [[ $user = "$entry" || $user = "$id" ]] || continue
    name=$entry juror_uid=$id juror_gid=$primary juror_home=$home; break
  done </etc/passwd
  juror_gid=${group:-$juror_gid}
  while IFS=: read -r entry _ id members; do
    [[ $group != "$entry" ]] || juror_gid=$id
    [[ $group || ! $name || ,$members, != *,"$name",* ]] || juror_groups+=,$id
  done </etc/group
  [[ $juror_uid$juror_gid != *[!0-9]* ]] || { echo "the image has no user $1"; exit 126; }
} 2>/dev/null
"""
# The container must outlive its ENTRYPOINT, or the agent could take the files down with it. Only
# one that fails before it runs its command ends the container. After one that was killed by then,
# the idling differs, so that it does not pass for a finished start.
_SUPERVISOR = f"""trap : INT
until [ -e {_ENTRY} ]; do sleep 0.1; done
while :; do
  [ -e {_ENTRY} ] || {{ sleep $idle; continue; }}
  bash -p -c 'juror_script=$(<{_ENTRY}); rm {_ENTRY}; eval "$juror_script"' >/dev/null 2>&1
  code=$? idle=infinity; [ ! -e {_ENTERED} ] || continue
  case $code in 129|130|137|143) idle=9999d ;; *) exit $code ;; esac
done"""
_EXPORTABLE = re.compile(r"(?!(E?UID|PPID|SHELLOPTS|BASHOPTS)$)[A-Za-z_][A-Za-z0-9_]*")


def first_process(image: Description, blank_folders: Sequence[str]) -> list[str]:
    script = f'[ "${DESCRIPTION}" = {shlex.quote(image.encoded())} ] || exit {OTHER_BUILD}\n'
    if blank_folders:
        script += f"chmod 755 {shlex.join(blank_folders)}\n"
    return ["sh", "-c", script + (_SUPERVISOR if image.entrypoint else IDLE[-1])]


@dataclass(frozen=True)
class Launcher:
    """Writes the scripts for ``STUB``, for one task's pods."""

    image: Description
    #: The path of the program that ``FIND_SWITCH`` found.
    switch: str
    #: The task's variables, which every process has.
    env: Mapping[str, str]
    workdir: str

    def start(self) -> str:
        """What a new pod still needs, if anything."""
        named = self.workdir != self.image.workdir
        make = f"mkdir -p {shlex.quote(self.workdir)} || exit\n" if named else ""
        return make + self._entrypoint()

    def restart(self) -> str:
        return self._entrypoint() + "kill -KILL -1 2>/dev/null; :"

    def _entrypoint(self) -> str:
        """Have the first process run the image's ENTRYPOINT, once it is free to."""
        if not self.image.entrypoint:
            return ""
        command = ["sh", "-c", f": >{_ENTERED}; exec sleep infinity"]
        enter = self.process([*self.image.entrypoint, *command], None, {})
        script = shlex.quote(f"cd {shlex.quote(self.workdir)}\n{enter}")
        return f"umask 077; printf %s {script} >{_ENTRY}.new && mv {_ENTRY}.new {_ENTRY} || exit\n"

    def process(self, argv: Sequence[str], user: str | None, env: Mapping[str, str]) -> str:
        user, env = user or self.image.user or "0", {**self.env, **env}
        script = f"unset OLDPWD {DESCRIPTION} ${{!KUBERNETES_SERVICE_@}} ${{!KUBERNETES_PORT@}}\n"
        switch = ""
        if user != "0":
            script += f"{_LOOK_UP}juror_look_up {shlex.quote(user)}\n"
            script += "" if self.image.sets_home else "export HOME=$juror_home\n"
            switch = f"{shlex.quote(self.switch)} {_SWITCHES[self.switch.rpartition('/')[2]]}"
        # Exported, and not passed to `env`, so that no value shows in a list of processes.
        plain = [f"{name}={value}" for name, value in env.items() if _EXPORTABLE.fullmatch(name)]
        odd = [f"{name}={value}" for name, value in env.items() if not _EXPORTABLE.fullmatch(name)]
        script += f"export {shlex.join(plain)}\n" if plain else ""
        return f"{script}exec {switch} {shlex.join(['env', *odd, *argv] if odd else argv)}"
