"""Put one condition's skills in a sandbox, in place of whatever was there."""

import posixpath
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from juror.outcomes import ErrorKind, Fault
from juror.trials.bundle import Bundle
from juror.trials.places import Place, is_within
from juror.trials.scripts import PICK_HASHER, each, read_hashes
from juror.trials.survey import Survey

_CLEANED = ".cleaned"


@dataclass(frozen=True)
class Placement:
    """The change from one bundle to another at every place that the survey found."""

    survey: Survey
    root: str
    old: Bundle
    new: Bundle

    @cached_property
    def files(self) -> dict[str, str]:
        """Each file that the sandbox will hold, and the file of the bundle that it is."""
        files = {
            self._at(place, name): posixpath.join(place.source, name)
            for place in self.survey.places
            for name in self.new.under(place.source)
        }
        return files | self._copies()

    def paths(self) -> list[str]:
        """The files and folders that hold either bundle, and nothing else."""
        return [path for blank in (True, False) for it in self._claimed(blank=blank) for path in it]

    def archive(self) -> dict[str, Path | bytes]:
        """What to unpack at ``/`` once ``clear`` has run."""
        entries = {
            self._at(place, name): posixpath.join(place.source, name)
            for place in self.survey.places
            for name in self.new.entries(place.source)
        }
        return {path: self.new.folder / name for path, name in (entries | self._copies()).items()}

    def clear(self, *, fresh: bool) -> str:
        """A script that removes the old bundle. In a ``fresh`` sandbox, blank places are empty.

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
        kept = {self.root + place.path for place in self.survey.places}
        kept |= {posixpath.dirname(self.root + path) for path in self.survey.copies}
        emptied = sorted({posixpath.dirname(path) for path in single} - kept, reverse=True)
        script = each("find", whole, "-depth -type d -empty -delete 2>/dev/null || :")
        return script + each("rmdir", emptied, "2>/dev/null || :")

    def cleaned_files(self) -> dict[str, Path | bytes]:
        """What to unpack for ``clean_other_files``."""
        return {path + _CLEANED: data for path, data in self.survey.cleaned.items()}

    def clean_other_files(self) -> str:
        """A script that takes the skills' text out of other files, which keep owner and mode."""
        return "".join(
            f"cat {new} >{shlex.quote(path)}; rm {new}\n"
            for path in self.survey.cleaned
            for new in [shlex.quote(path + _CLEANED)]
        )

    def hand_to_agent(self) -> str:
        """A script that lets an agent that is not root write around its skills folder."""
        uid, gid = self.survey.agent_ids
        folder, folders = self.survey.skills_folder, []
        while is_within(folder, self.survey.home) and folder not in (self.survey.home, "/"):
            folders.append(self.root + folder)
            folder = posixpath.dirname(folder)
        return each(f"chown {uid}:{gid}", folders, "|| :") if uid and not self.root else ""

    def listing(self) -> str:
        """A script that hashes every file in the places that is, or could be, a skill's."""
        blank = [self.root + place.path for place in self.survey.places if place.blank]
        whole, single = self._claimed(blank=False)
        # A file that no listing shows may still open by its name.
        named = [
            self._at(place, name)
            for place in self.survey.places
            if not place.blank
            for name in sorted({*self.old.under(place.source)} - {*self.new.under(place.source)})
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
        """The entries that belong to the bundles whole, and their single files in shared ones."""
        whole = [] if blank else [self.root + path for path in self.survey.strangers]
        single = [] if blank else [self.root + path for path in self.survey.copies]
        for place in (place for place in self.survey.places if place.blank == blank):
            names = sorted({*self.old.under(place.source), *self.new.under(place.source)})
            tops = sorted({*self.old.entries(place.source), *self.new.entries(place.source)})
            whole += [self._at(place, top) for top in tops if top not in place.shared]
            single += [self._at(place, n) for n in names if n.split("/")[0] in place.shared]
        return whole, single

    def _copies(self) -> dict[str, str]:
        copies = self.survey.copies.items()
        return {self.root + path: name for path, name in copies if name in self.new.files}

    def _at(self, place: Place, name: str) -> str:
        return self.root + posixpath.join(place.path, name)
