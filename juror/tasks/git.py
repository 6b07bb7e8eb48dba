"""Files from git: a cached copy of a remote repository, or a revision of a local one."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from juror.errors import JurorError
from juror.skills.private import mark_as_copies

_TIMEOUT_SEC = 3600
#: Files must come out byte for byte as committed, and a URL must not name a command to run.
_OPTIONS = ("core.autocrlf=false", "core.eol=lf", "protocol.ext.allow=never", "gc.auto=0")
#: Set inside a git hook, where they would point every call at the user's own repository.
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")


class GitError(JurorError):
    """Git said no. The message is its own reason."""


def git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    """Run git in a folder, with no prompt, and return what it printed."""
    env = {name: value for name, value in os.environ.items() if name not in _LOCATORS}
    env |= {"GIT_TERMINAL_PROMPT": "0"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    options = [word for option in _OPTIONS for word in ("-c", option)]
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *options, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SEC,
        )
    except FileNotFoundError as error:
        raise JurorError("git is not installed. Install it, or give a folder instead.") from error
    except subprocess.TimeoutExpired as error:
        raise GitError("git did not finish in an hour") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines() or ["git failed"]
        raise GitError(said[0].removeprefix("fatal: ").rstrip("."))
    return os.fsdecode(done.stdout).strip()


def find_commit(folder: Path, revision: str) -> str | None:
    if revision.startswith("-"):
        return None
    try:
        return git(folder, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    except GitError:
        return None


def export(repository: Path, tree: str, out: Path) -> None:
    """Write a tree's files to a new folder, leaving the repository's index and files alone."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        index, draft = Path(scratch, "index").resolve(), Path(scratch, "files").resolve()
        draft.mkdir()
        place = f"--work-tree={draft}"
        git(repository, place, "read-tree", "--no-sparse-checkout", tree, index=index)
        git(repository, place, "checkout-index", "--all", index=index)
        draft.rename(out)


class Remote:
    """A repository's cached copy. Each commit gets its own folder, which never changes."""

    def __init__(self, url: str, cache: Path) -> None:
        if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", url):
            raise JurorError(
                "the git URL holds a password, a token or a user, which would be stored with "
                "the run. Leave it out and use a git credential helper."
            )
        self.url = url
        #: What the user should know, such as that the copy may be out of date.
        self.notes: list[str] = []
        self._home = cache.resolve() / hashlib.sha256(url.encode()).hexdigest()[:16]
        self._store = self._home / "git"
        self._store.mkdir(parents=True, exist_ok=True)
        mark_as_copies(cache)
        self._lock = FileLock(self._home / "lock")
        with self._lock:
            git(self._store, "init", "--bare", "--quiet")
            git(self._store, "config", "--", "remote.origin.url", url)

    def resolve(self, revision: str = "HEAD") -> str:
        """The commit that a branch, a tag or an id names, from the cache if the remote is away."""
        if re.fullmatch(r"[0-9a-f]{40,64}", revision) and find_commit(self._store, revision):
            return revision
        if not re.fullmatch(r"\w[\w./+-]*", revision):
            raise JurorError(f"{self.url}: '{revision}' is not a branch, a tag or a commit.")
        ref = f"refs/juror/{revision.encode().hex()[:200]}"
        with self._lock:
            try:
                self._fetch(revision, ref)
            except GitError as error:
                if not find_commit(self._store, ref):
                    raise GitError(
                        f"{self.url}: cannot fetch {revision}: {error}. "
                        "Check the address, the revision and the network."
                    ) from error
                self.notes.append(f"{self.url} cannot be reached, so its cached copy is used.")
            return git(self._store, "rev-parse", f"{ref}^{{commit}}")

    def read(self, commit: str, path: str) -> str | None:
        try:
            return git(self._store, "cat-file", "blob", f"{commit}:{path}")
        except GitError:
            return None

    def checkout(self, commit: str) -> Path:
        name = re.sub(r"\W+", "-", re.split("[/:]", self.url.rstrip("/"))[-1].removesuffix(".git"))
        folder = self._home / commit / (name or "suite")
        with self._lock:
            if not folder.exists():
                export(self._store, commit, folder)
        return folder

    def _fetch(self, revision: str, ref: str) -> None:
        fetch = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30", "fetch", "--quiet")
        try:
            git(self._store, *fetch, "--depth=1", "origin", f"+{revision}:{ref}")
        except GitError as error:
            if "shallow" in str(error):
                git(self._store, *fetch, "origin", f"+{revision}:{ref}")
                return
            if not re.fullmatch(r"[0-9a-f]{7,64}", revision):
                raise
            # Not every server hands out a commit by its id, and none does by a short one.
            whole = ["--unshallow"] if (self._store / "shallow").exists() else []
            git(self._store, *fetch, *whole, "--tags", "origin", "+refs/heads/*:refs/heads/*")
            if not (commit := find_commit(self._store, revision)):
                raise
            git(self._store, "update-ref", ref, commit)
