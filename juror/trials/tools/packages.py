"""Tell from the package managers' own records whether a file came with a package."""

import base64
import csv
import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from juror.trials.scripts import each
from juror.trials.tools.listing import Inspector
from juror.trials.tools.needs import package_name

DPKG_STATUS = "/var/lib/dpkg/status"


@dataclass(frozen=True)
class PythonPackage:
    name: str
    #: Its ``.dist-info`` folder.
    folder: str
    #: The SHA-256 of each of its files.
    hashes: dict[str, str]
    #: Whether it came from a package index, and not from a path or a repository.
    from_index: bool
    editable: bool


def read_python_packages(inspector: Inspector, folders: Collection[str]) -> list[PythonPackage]:
    names = ("RECORD", "INSTALLER", "direct_url.json")
    texts = inspector.read([f"{folder}/{name}" for folder in folders for name in names])
    found = []
    for folder in folders:
        record, installer, origin = (texts.get(f"{folder}/{name}") for name in names)
        if record and installer:
            hashes = _record_hashes(posixpath.dirname(folder), record)
            editable = bool(re.search(r'"editable":\s*true', origin or ""))
            found.append(PythonPackage(described(folder), folder, hashes, not origin, editable))
    return found


def described(metadata_folder: str) -> str:
    """The package that a ``.dist-info`` or ``.egg-info`` folder describes."""
    stem = posixpath.splitext(posixpath.basename(metadata_folder))[0]
    return package_name(stem.partition("-")[0])


def debian_versions(status: str) -> dict[str, str]:
    return {name: version for name, version, _ in _debian_packages(status)}


def installed_by_dpkg(
    inspector: Inspector, fingerprints: Mapping[str, str], old_versions: Mapping[str, str]
) -> set[str]:
    """Those of the paths that are as a newly installed or upgraded Debian package has them."""
    status = inspector.read([DPKG_STATUS]).get(DPKG_STATUS, "") if fingerprints else ""
    new = [it for it in _debian_packages(status) if old_versions.get(it[0]) != it[1]]
    if not new:
        return set()
    stems = {stem for name, _, _ in new for stem in (name, name.partition(":")[0])}
    records = [
        f"/var/lib/dpkg/info/{stem}.{kind}" for stem in stems for kind in ("list", "md5sums")
    ]
    listed: set[str] = set()
    # No Debian package installs into /usr/local, where a file would come first on the PATH.
    fingerprints = {p: it for p, it in fingerprints.items() if not p.startswith("/usr/local/")}
    sums = {(_merged(path), md5) for _, _, settings in new for path, md5 in settings}
    for name, text in inspector.read(records).items():
        if name.endswith(".list"):
            listed.update(map(_merged, text.splitlines()))
        else:
            sums.update((_merged(f"/{line[34:]}"), line[:32]) for line in text.splitlines())
    files = [p for p, it in fingerprints.items() if it[0] in "fx" and _merged(p) in listed]
    output = inspector.run(each(inspector.command("md5sum"), files, "2>/dev/null") + ":")
    lines = output.decode(errors="replace").splitlines()
    installed = {line[34:] for line in lines if (_merged(line[34:]), line[:32]) in sums}
    # A link has no checksum. It may be the package's own, or one that its scripts set.
    links = {path: it[1:] for path, it in fingerprints.items() if it[0] == "l"}
    for _ in range(3):
        for path, target in links.items():
            to = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            own = _merged(path) in listed and not target.startswith(("/root/", "/tmp/", "/home/"))
            if own or _merged(to) in listed or to in installed:
                installed.add(path)
    return installed


def _merged(path: str) -> str:
    """``/bin`` and ``/usr/bin`` are one folder, and packages use both names."""
    return path.removeprefix("/usr")


def _debian_packages(status: str) -> list[tuple[str, str, list[tuple[str, str]]]]:
    """Each package's name and architecture, its version, and its settings files' MD5 sums."""
    found = []
    for stanza in status.split("\n\n"):
        fields = dict(re.findall(r"^(Package|Architecture|Version): (.*)", stanza, re.MULTILINE))
        if len(fields) == 3:
            settings = re.findall(r"^ (/\S+) ([0-9a-f]{32})", stanza, re.MULTILINE)
            name = f"{fields['Package']}:{fields['Architecture']}"
            found.append((name, fields["Version"], settings))
    return found


def _record_hashes(site: str, record: str) -> dict[str, str]:
    hashes = {}
    with suppress(csv.Error, ValueError):
        for row in csv.reader(record.splitlines()):
            if len(row) > 1 and row[1].startswith("sha256="):
                digest = base64.urlsafe_b64decode(row[1].removeprefix("sha256=") + "==")
                hashes[posixpath.normpath(posixpath.join(site, row[0]))] = digest.hex()
    return hashes
