"""Put one condition's skills in a sandbox, in place of whatever was there."""

import posixpath
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from juror.outcomes import ErrorKind, Fault
from juror.trials.bundle import Bundle
from juror.trials.image_scan import ImageScan
from juror.trials.scripts import PICK_HASHER, each, read_hashes
from juror.trials.skill_locations import SkillLocation, is_within

_CLEANED = ".cleaned"


@dataclass(frozen=True)
class Placement:
    """The change from one bundle to another at every place that the scan found."""

    scan: ImageScan
    root: str
    old: Bundle
    new: Bundle

    @cached_property
    def files(self) -> dict[str, str]:
        """Each file that the sandbox will hold, and the file of the bundle that it is."""
        files = {
            self._at(location, name): posixpath.join(location.source, name)
            for location in self.scan.locations
            for name in self.new.under(location.source)
        }
        return files | self._copies()

    def paths(self) -> list[str]:
        """The files and folders that hold either bundle, and nothing else."""
        return [path for blank in (True, False) for it in self._claimed(blank=blank) for path in it]

    def archive(self) -> dict[str, Path | bytes]:
        """What to unpack at ``/`` once ``clear`` has run."""
        entries = {
            self._at(location, name): posixpath.join(location.source, name)
            for location in self.scan.locations
            for name in self.new.entries(location.source)
        }
        return {path: self.new.folder / name for path, name in (entries | self._copies()).items()}

    def clear(self, *, fresh: bool) -> str:
        """A script that removes the old bundle. In a ``fresh`` sandbox, blank locations are empty.

        Elsewhere folders stay until ``prune``: on fuse-overlayfs, one that is removed and made
        again lets the image's files show through.
        """
        whole, single = self._claimed(blank=False)
        caches = {posixpath.join(posixpath.dirname(path), "__pycache__") for path in single}
        script = each("rm -rf", [*([] if fresh else self._claimed(blank=True)[0]), *sorted(caches)])
        return script + each("find", [*whole, *single], "! -type d -delete 2>/dev/null || :")

    def prune(self) -> str:
        """A script that removes the folders that only the old bundle filled."""
        whole, single = self._claimed(blank=False)
        kept = {self.root + location.path for location in self.scan.locations}
        kept |= {posixpath.dirname(self.root + path) for path in self.scan.copies}
        emptied = sorted({posixpath.dirname(path) for path in single} - kept, reverse=True)
        script = each("find", whole, "-depth -type d -empty -delete 2>/dev/null || :")
        return script + each("rmdir", emptied, "2>/dev/null || :")

    def cleaned_files(self) -> dict[str, Path | bytes]:
        """What to unpack for ``clean_other_files``."""
        return {path + _CLEANED: data for path, data in self.scan.cleaned.items()}

    def clean_other_files(self) -> str:
        """A script that takes the skills' text out of other files, which keep owner and mode."""
        return "".join(
            f"cat {new} >{shlex.quote(path)}; rm {new}\n"
            for path in self.scan.cleaned
            for new in [shlex.quote(path + _CLEANED)]
        )

    def hand_to_agent(self) -> str:
        """A script that lets an agent that is not root write around its skills folder."""
        uid, gid = self.scan.agent_ids
        folder, folders = self.scan.skills_folder, []
        while is_within(folder, self.scan.home) and folder not in (self.scan.home, "/"):
            folders.append(self.root + folder)
            folder = posixpath.dirname(folder)
        return each(f"chown {uid}:{gid}", folders, "|| :") if uid and not self.root else ""

    def listing(self) -> str:
        """A script that hashes every file in the locations that is, or could be, a skill's."""
        blank = [self.root + location.path for location in self.scan.locations if location.blank]
        whole, single = self._claimed(blank=False)
        # A file that no listing shows may still open by its name.
        named = [
            self._at(location, name)
            for location in self.scan.locations
            if not location.blank
            for name in sorted(
                {*self.old.under(location.source)} - {*self.new.under(location.source)}
            )
        ]
        after = "-type f -exec $sha {} + 2>/dev/null || :"
        return PICK_HASHER + each("find", [*blank, *whole, *single, *named], after)

    def check(self, listing: list[str]) -> None:
        """Raise unless the sandbox holds exactly the new bundle."""
        held = read_hashes(listing)
        wanted = {path: self.new.files[name] for path, name in self.files.items()}
        if wrong := sorted({path for path, _ in held.items() ^ wanted.items()}):
            raise Fault(
                ErrorKind.WRONG_SKILLS,
                f"the sandbox does not hold the condition's skills: see {shlex.join(wrong[:3])}",
            )

    def _claimed(self, *, blank: bool) -> tuple[list[str], list[str]]:
        """The paths to replace: whole entries, then single files in folders that hold more."""
        whole = [] if blank else [self.root + path for path in self.scan.unrelated_skills]
        single = [] if blank else [self.root + path for path in self.scan.copies]
        for location in (location for location in self.scan.locations if location.blank == blank):
            names = sorted({*self.old.under(location.source), *self.new.under(location.source)})
            tops = sorted({*self.old.entries(location.source), *self.new.entries(location.source)})
            whole += [self._at(location, top) for top in tops if top not in location.shared]
            single += [self._at(location, n) for n in names if n.split("/")[0] in location.shared]
        return whole, single

    def _copies(self) -> dict[str, str]:
        copies = self.scan.copies.items()
        return {self.root + path: name for path, name in copies if name in self.new.files}

    def _at(self, location: SkillLocation, name: str) -> str:
        return self.root + posixpath.join(location.path, name)
