"""Tell prose, which an agent reads for guidance, from assets, which must stay as they are."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from juror.files import read_text
from juror.skills.document import Document
from juror.skills.limits import PROSE_FILE_BYTES
from juror.skills.markdown import Block
from juror.skills.paths import Paths
from juror.skills.pointers import MARKDOWN_SUFFIXES, Form, quoted_mentions
from juror.skills.tree import File

_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".bat")
_HELPER_SUFFIXES = (
    *_SHELL_SUFFIXES,
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".r", ".go", ".rs", ".lua", ".jl"),
)
_SETTINGS_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")

_ASSET_FOLDER = re.compile(
    r"(?:^|/)(?:\.[^/]+|assets?|templates?|data|fixtures?|samples?|(?:expected[-_])?outputs?"
    r"|results|tests?|evals?|benchmarks?|node_modules|vendor|licen[cs]es)/"
)
_ASSET_NAME = re.compile(
    r"(?:licen[cs]e|copying|notices?|third[-_]party[-_]notices)(?:[-_.](?:mit|apache|bsd|gpl).*)?"
    r"|(?:.*[-_.])?(?:template|tmpl|tpl)|(?:template|sample)[-_.].*|skill"
)
#: Files for the people who keep a skill. They are prose only if the agent is sent to them.
_HOUSEKEEPING = re.compile(
    r"readme|change[-_]?log|contributing|authors|code[-_]of[-_]conduct|creation[-_]log|todo"
    r"|install(?:ation)?|how[-_]to[-_]use|acknowledge?ments|test[-_].*"
    r"|(?:skill|model)[-_]card|benchmarks?"
)
_GUIDANCE_FOLDER = re.compile(r"(?:references?|docs?|guides?|rules|resources)/")
_SENDS_READER = re.compile(r"(?i)\b(?:see|read|consult|refer to)\W+(?:the\W+)?$")
_COMMAND = re.compile(
    r"(?:^|[|;&(])\s*(?:\$ )?(?:cat|head|tail|less|grep|rg|sed|awk|cp|wc|pandoc|python3?|node|bash"
    r"|sh|uv|npx|\.?[\w${}./-]*/[\w.-]+\.(?:py|sh|js))\s[^#>]*$"
    r"|(?:open|Path|readFile\w*)\(\s*[\"']$|\s--[\w-]+[ =][\"']?$"
)
_COMMENT = re.compile(r"^\s*(?:#|//|\*|/\*|echo\b|printf\b).*", re.M)
_LITERAL = re.compile(r"""(?<=["'`])[^\s"'`]{1,299}(?=["'`])""")
_SHELL_WORD = re.compile(r"""[^\s"'`;|<>()=]+""")
#: Words whose meaning depends on the folder that their file is in.
OWN_FOLDER = re.compile(
    r"(?i)\bthis (?:file|document)['\N{RIGHT SINGLE QUOTATION MARK}]s (?:own )?(?:directory|folder)"
    r"|\b(?:relative to|next to|beside|alongside|(?:directory|folder) (?:as|of|containing))"
    r" this (?:file|document)\b|\b(?:in|from) (?:this|the same) (?:directory|folder)\b(?! as)"
)
_FINDS_ITSELF = re.compile(r"__file__|__dirname|import\.meta|BASH_SOURCE|\$0|__dir__")


def may_be_prose(path: str) -> bool:
    """By its path alone: Markdown that is no licence, template or data."""
    path = path.lower()
    if not path.endswith(MARKDOWN_SUFFIXES) or _ASSET_FOLDER.search(path):
        return False
    return not _ASSET_NAME.fullmatch(_stem(path))


def held_in_place(
    entry: str, documents: Mapping[str, Document], files: Mapping[str, File], paths: Paths
) -> dict[str, str | None]:
    """The documents that are assets after all, each with the reason if it is worth a note."""
    if len(documents) == 1:
        return {}
    held: dict[str, str | None] = dict.fromkeys(_housekeeping(documents, paths))
    for helper, path in _opened_by_helpers(documents, files):
        held.setdefault(path, f"{helper} opens it")
    for document in [each for each in documents.values() if each.path not in held]:
        for block in document.blocks:
            if "/" in document.path and (words := ties_to_folder(document.path, block, paths)):
                held.setdefault(document.path, f'it says "{words}"')
            for pointer, before in quoted_mentions(block):
                named = paths.exact(document.path, pointer)
                if named and named in documents and _COMMAND.search(before):
                    held.setdefault(named, f"a command in {document.path} opens it")
    held.pop(entry, None)
    return held


def ties_to_folder(path: str, block: Block, paths: Paths) -> str | None:
    """The words by which a block of the file ``path`` refers to helpers or data beside it."""
    if not (words := OWN_FOLDER.search(block.text)):
        return None
    folder = posixpath.dirname(path)
    beside = paths.folders.get(folder, []) if folder else paths.files
    return (
        words[0] if any(not each.lower().endswith(MARKDOWN_SUFFIXES) for each in beside) else None
    )


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].lower()


def _housekeeping(documents: Mapping[str, Document], paths: Paths) -> list[str]:
    unread = {
        path
        for path in documents
        if _HOUSEKEEPING.fullmatch(_stem(path)) and not _GUIDANCE_FOLDER.match(path)
    }
    for document in [each for each in documents.values() if each.path not in unread]:
        for block, pointers in zip(document.blocks, document.pointers, strict=True):
            for pointer in pointers:
                before = block.text[max(0, pointer.start - 30) : pointer.start]
                bare = pointer.form is Form.MENTION and "/" not in pointer.address
                if not bare or _SENDS_READER.search(before):
                    unread.discard(paths.exact(document.path, pointer) or "")
    return sorted(unread)


def _opened_by_helpers(
    documents: Mapping[str, Document], files: Mapping[str, File]
) -> Iterator[tuple[str, str]]:
    """Pairs of a helper and a document that it names as a path, or whose folder it reads."""
    helpers = [name for name, file in files.items() if is_helper(name, file)]
    settings = [name for name in files if helpers and name.lower().endswith(_SETTINGS_SUFFIXES)]
    for name in [*helpers, *settings]:
        if files[name].size > PROSE_FILE_BYTES:
            continue
        code = _COMMENT.sub("", read_text(files[name].path))
        is_shell = name.lower().endswith(_SHELL_SUFFIXES) or "." not in posixpath.basename(name)
        words = set((_SHELL_WORD if is_shell else _LITERAL).findall(code))
        names = {posixpath.basename(word) for word in words}
        folders = _folders_read(code, words)
        for path in documents:
            folder, file_name = posixpath.split(path)
            if file_name in names or (folder and posixpath.basename(folder) in folders):
                yield name, path


def _folders_read(code: str, words: set[str]) -> set[str]:
    """Names of the folders in which code picks Markdown files by a pattern or a variable."""
    picks = [word for word in words if re.search(r"(?:^|[*}]|%s|\$\w+)\.md$|/\*$", word)]
    folders = {posixpath.basename(posixpath.dirname(word)) for word in picks}
    lists = re.search(r"listdir|iterdir|glob\(|readdir|scandir", code)
    if (picks or lists) and _FINDS_ITSELF.search(code):
        folders |= {posixpath.basename(word.rstrip("/")) for word in words}
    return folders


def is_helper(name: str, file: File) -> bool:
    if "node_modules/" in name:
        return False
    runs = bool(file.mode & 0o100) and "." not in posixpath.basename(name)
    return runs or name.lower().endswith(_HELPER_SUFFIXES)
