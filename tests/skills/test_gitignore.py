"""The matching of ignore rules agrees with git's own."""

import subprocess
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from juror.skills.gitignore import GitIgnore
from tests.support.studies import write_files

FILES = ["a/a/b", "a/b/c.x", "a/b/a", "a/c.x", "b/a", "b/.x", "b/b/b/7", "c.x", "#a", "a b", "{a}"]
WORDS = [
    "a",
    "b",
    "*",
    "**",
    "*.x",
    "?",
    "[ab]",
    "[!a]",
    "[[:digit:]]",
    "\\#a",
    "a b ",
    "{a}",
    "C.*",
]
RULES = st.builds(
    lambda start, words, end: start + "/".join(words) + end,
    st.sampled_from(["", "", "!", "/", "!/", "#"]),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/"]),
)
IGNORE_FILES = st.dictionaries(
    st.sampled_from([".gitignore", "a/.gitignore", ".git/info/exclude"]),
    st.lists(RULES, min_size=1, max_size=5).map("\r\n".join),
    min_size=1,
)


@given(IGNORE_FILES, st.sampled_from(FILES))
def test_the_same_files_are_ignored_as_by_git(ignore_files, tracked):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()

        def git(*arguments):
            return subprocess.check_output(["git", *arguments], cwd=root, text=True)

        git("init", "-q", "--template=")
        write_files(root, dict.fromkeys(FILES, "") | ignore_files)
        git("add", "-f", tracked)
        theirs = git("ls-files", "-zoi", "--exclude-standard").split("\0")
        rules = GitIgnore(root)
        assert {name for name in FILES if rules.ignores(root / name)} == {*theirs} & {*FILES}
