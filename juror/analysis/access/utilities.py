"""What the common file utilities do with their arguments."""

import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from juror.analysis.access.arguments import parse
from juror.analysis.access.model import AccessKind
from juror.analysis.access.process import UNKNOWN, CommandState, Exit, Found, Manner
from juror.analysis.access.words import unescape

#: Takes the process, the whole command line and its standard input, where that is known.
Program = Callable[[CommandState, Sequence[str], str | None], Exit]

_GREP_VALUED = (
    "e f A B C m d g t T regexp file include exclude exclude-dir glob type max-count context "
    "after-context before-context max-depth"
)


def search(process: CommandState, places: Sequence[str], *, names_only: bool = False) -> None:
    """A search of folders reaches the files that its output names, and sweeps the rest."""
    folders = [process.resolve(place).rstrip("/") + "/" for place in places]
    ending = r"$" if names_only else r":(?!0$)|$(?=\n\d+[:-])"
    for hit in dict.fromkeys(re.findall(rf"^([^:\n]+)(?:{ending})", process.output.text, re.M)):
        path = process.resolve(hit)
        plausible = process.layout.catalog is None and "/" in hit and " " not in hit
        if f"{path}/".startswith(tuple(folders)) and (plausible or process.layout.is_file(path)):
            process.touch(path, AccessKind.SEARCH)
    for place in places:
        process.sweep(place)


def _grep(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse(argv[1:], _GREP_VALUED)
    if given.has("files"):
        return Exit()
    files = given.operands if given.has("e f regexp file") else given.operands[1:]
    for patterns in given.values("f file"):
        process.touch(patterns, AccessKind.READ)
    recursive = given.has("r R recursive") or argv[0] in ("rg", "ag", "ack")
    many = [] if files or not recursive else ["."]
    for word in files:
        if isinstance(word, Found) or "*" in word:
            many.append(posixpath.dirname(word.partition("*")[0]) if "*" in word else word)
        elif process.touch(word, AccessKind.SEARCH) is None and recursive:
            many.append(word)
    if many:
        search(process, many, names_only=given.has("l files-with-matches"))
    if files or stdin is None or not given.operands or given.options.keys() - {"v", "F"}:
        return Exit()
    if re.search(r"[*^$\[\\|]", given.operands[0]):
        return Exit()
    kept = [line for line in stdin.splitlines() if (given.operands[0] in line) != given.has("v")]
    return Exit(out=_listed(kept))


def _read(
    process: CommandState, words: Sequence[str], manner: Manner = Manner.PLAIN
) -> bool | None:
    found = [process.touch(word, AccessKind.READ, manner) for word in words if word != "-"]
    return False if False in found else (True if all(found) else None)


def _cat(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    files = parse(argv[1:]).operands
    texts = [process.notes.written.get(process.resolve(word)) for word in files] or [stdin]
    known = [text for text in texts if text is not None]
    out = "".join(known) if len(known) == len(texts) else None
    return Exit(_read(process, files, Manner.PRINTED), out)


def _head(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse([re.sub(r"^-(?=\d+$)", "-n", word) for word in argv[1:]], "n c lines bytes")
    count = [*given.values("n lines"), "10"][0]
    if given.operands or stdin is None or not re.fullmatch(r"\d{1,9}", count):
        return Exit(
            _read(process, given.operands, Manner.PRINTED if argv[0] == "head" else Manner.PLAIN)
        )
    lines = stdin.splitlines()
    return Exit(True, _listed(lines[: int(count)] if argv[0] == "head" else lines[-int(count) :]))


def _filter(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    files = parse(argv[1:], "o" if argv[0] == "sort" else "").operands
    return Exit(_read(process, files), None if files or argv[0] not in ("sort", "uniq") else stdin)


def _measure(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    """Counting or hashing shows no text, so it is an access only to a file that was named."""
    for word in parse(argv[1:]).operands:
        if isinstance(word, Found):
            process.sweep(word)
        else:
            process.touch(word, AccessKind.READ)
    return Exit()


def _scripted(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    """``sed``, ``awk`` and ``jq``: the first operand is a program, unless an option gave one."""
    is_sed = argv[0] == "sed"
    given = parse(argv[1:], "e f expression file" if is_sed else "f v F from-file")
    for program in given.values("f file from-file"):
        process.touch(program, AccessKind.EXECUTE)
    inline = given.has("f file from-file") or (is_sed and given.has("e expression"))
    files = given.operands if inline else given.operands[1:]
    if is_sed and given.has("i in-place"):
        for word in files:
            process.touch(word, AccessKind.EDIT)
        return Exit(True, "")
    return Exit(_read(process, files))


def _copy(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse(argv[1:], "t target-directory m" if argv[0] != "rsync" else "exclude")
    *sources, target = [*given.operands, *given.values("t target-directory")] or [""]
    if argv[0] == "ln" and not sources:
        sources, target = [target], "."
    for word in sources:
        copy(process, word, target, how=argv[0])
    refused = any(process.output.refuses(process.resolve(word)) for word in sources)
    return Exit(not refused, "")


def copy(process: CommandState, word: str, target: str, *, how: str = "cp") -> None:
    """Copy, move or link. ``target`` may be a folder or a new name, so both readings hold."""
    layout, source, place = process.layout, process.resolve(word), process.resolve(target)
    inside = posixpath.join(place, posixpath.basename(source))
    if source in process.notes.written:
        process.notes.written[inside] = process.notes.written[source]
        process.write(target, process.notes.written[source])
        return
    if how != "ln":
        process.touch(word, AccessKind.EDIT if how == "mv" else AccessKind.COPY)
        if how != "mv" and f"omitting directory '{word}" not in process.output.text:
            process.copy_folder(word)
    if layout.is_file(place) and layout.resource(place) != layout.resource(source):
        process.write(target, None)
        return
    if process.output.refuses(source):
        return
    layout.duplicate(source, inside, link=how == "ln")
    if not (layout.is_file(source) and _names_folder(target, source)):
        layout.duplicate(source, place, link=how == "ln")


def _names_folder(target: str, source: str) -> bool:
    suffix = posixpath.splitext(target)[1]
    return target.endswith(("/", ".")) or (not suffix and "." in posixpath.basename(source))


def _archive(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    words = [f"-{argv[1].lstrip('-')}", *argv[2:]] if argv[0] == "tar" and argv[1:] else argv[1:]
    given = parse(words, "f C file directory")
    if argv[0] == "tar" and not given.has("c -create create"):
        return Exit(_read(process, given.values("f file")))
    folder = [*given.values("C directory"), "."][0]
    for word in given.operands:
        process.touch(posixpath.join(folder, word), AccessKind.COPY)
        process.copy_folder(posixpath.join(folder, word))
    return Exit()


def _diff(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    for word in parse(argv[1:]).operands:
        if process.touch(word, AccessKind.READ) is None:
            process.sweep(word)
    return Exit()


def _git(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    """Git reads every file that it tracks, and shows none of them unasked."""
    process.sweep([*parse(argv[1:], "C").values("C"), "."][0])
    return Exit()


def _tee(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse(argv[1:])
    for word in given.operands:
        process.write(word, stdin, append=given.has("a append"))
    return Exit(True, stdin)


def _remove(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    for word in parse(argv[1:]).operands:
        for path in process.files_at(word):
            process.write(path, None)
    return Exit(True, "")


def _echo(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    words = [word for word in argv[1:] if word not in ("-n", "-e")]
    if argv[0] == "echo":
        return Exit(True, (unescape(" ".join(words)) if "-e" in argv else " ".join(words)) + "\n")
    form, *values = words or [""]
    if form.count("%") != form.count("%s") or form.count("%s") > 1:
        return Exit(True)
    return Exit(True, "".join(unescape(form).replace("%s", value) for value in values or [""]))


def _path(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    word, suffix, *_ = [*parse(argv[1:]).operands, "", ""]
    if argv[0] == "dirname":
        return Exit(True, (posixpath.dirname(word.rstrip("/")) or ".") + "\n")
    if argv[0] == "basename":
        return Exit(True, posixpath.basename(word.rstrip("/")).removesuffix(suffix) + "\n")
    return Exit(True, process.resolve(word) + "\n")


def _ls(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given, names = parse(argv[1:]), list[str]()
    for word in given.operands or ["."]:
        path = process.resolve(word)
        exists = False if process.output.refuses(path) else process.layout.exists(path)
        if not exists:
            return Exit(exists)
        whole = process.layout.is_file(path) or given.has("d")
        names += [word] if whole else map(posixpath.basename, process.layout.glob(f"{path}/*"))
    return Exit(True, None if given.has("l R") else _listed(names))


def _test(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    words = [word for word in argv[1:] if word != "]"]
    if words[:1] == ["!"]:
        ok = _test(process, words, None).ok
        return Exit(None if ok is None else not ok, "")
    if any(UNKNOWN in word for word in words):
        return Exit(None, "")
    match words:
        case ["-e" | "-f" | "-r" | "-s" | "-d" as test, word]:
            path = process.resolve(word)
            other_kind = "-d" if process.layout.is_file(path) else "-f"
            return Exit(process.layout.exists(path) and test != other_kind, "")
        case ["-n" | "-z" as test, word]:
            return Exit(bool(word) == (test == "-n"), "")
        case [left, "=" | "==" | "!=" as test, right]:
            same = fnmatchcase(left, right) if "*" in right else left == right
            return Exit(same == (test != "!="), "")
    return Exit(None, "")


def _listed(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _ends(ok: bool | None) -> Program:
    return lambda process, argv, stdin: Exit(ok)


_BY_NAMES: dict[str, Program] = {
    "grep egrep fgrep zgrep rg ag ack": _grep,
    "cat get-content gc": _cat,
    "head tail": _head,
    "less more bat nl tac rev sort uniq cut paste column fold fmt strings od xxd hexdump base64 "
    "zcat expand iconv": _filter,
    "wc file md5sum sha1sum sha256sum sha512sum shasum cksum": _measure,
    "sed awk gawk mawk jq yq": _scripted,
    "cp mv ln rsync install": _copy,
    "tar zip": _archive,
    "diff cmp": _diff,
    "git": _git,
    "tee": _tee,
    "rm": _remove,
    "echo printf": _echo,
    "dirname basename realpath readlink pwd": _path,
    "ls": _ls,
    "test [": _test,
    "true : mkdir chmod chown touch set unset shopt sleep date trap wait": _ends(True),
    "false": _ends(False),
    # These name files without opening them.
    "stat du tree which type whereis tr rmdir lsattr getfacl namei read alias": _ends(None),
}
UTILITIES = {name: program for names, program in _BY_NAMES.items() for name in names.split()}
