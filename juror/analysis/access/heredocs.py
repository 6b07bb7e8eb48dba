"""Rewrite here-documents as quoted words, before a script is parsed.

The parser misreads common forms, such as ``python3 <<END 2>&1 | tail`` and ``cat <<END; ls``.
"""

import re
import shlex

#: ``< 'INLINEtext'`` gives ``text`` as the standard input.
INLINE = "\x02"

_ESCAPES = {'"': r"\"", r"\"": r"\\\""}
_TOKEN = re.compile(
    r"""(?P<opens>"\$\((?=[^\n)]*<<))|(?P<closes>\)")|(?P<newline>\n)|<<<"""
    r"""|<<(?P<tabs>-?)[ \t]*(?P<quote>['"\\]?)(?P<end>[A-Za-z_][\w.-]*)(?:(?P=quote))?"""
    r"""|\\.|'[^']*+'|"(?:\\.|[^"\\])*+"|(?<!\S)\#[^\n]*""",
    re.DOTALL,
)


def inline_heredocs(script: str) -> str:
    if "<<" not in script:
        return script
    parts: list[str] = []
    waiting: list[tuple[int, re.Match[str]]] = []
    at, inside_quotes = 0, 0
    while token := _TOKEN.search(script, at):
        # In "$(cat <<END ...)" the quotes enclose a command, and not text.
        inside_quotes += bool(token["opens"])
        end = token.end() - (token["closes"] is not None and not inside_quotes)
        inside_quotes -= bool(token["closes"] and inside_quotes)
        parts += [script[at : token.start()], script[token.start() : end]]
        at = end
        if token["end"]:
            waiting.append((len(parts) - 1, token))
        elif token["newline"]:
            for place, start in waiting:
                parts[place], at = _redirect(script, at, start)
            waiting.clear()
    return "".join([*parts, script[at:]])


def _redirect(script: str, at: int, start: re.Match[str]) -> tuple[str, int]:
    """The redirect for the body that begins ``at``, and where the script goes on."""
    last = re.compile(rf"^\t*{re.escape(start['end'])}$", re.MULTILINE).search(script, at)
    if last is None:
        return start[0], at
    body = script[at : last.start()]
    body = INLINE + (re.sub(r"(?m)^\t+", "", body) if start["tabs"] else body)
    if start["quote"]:
        return f"< {shlex.quote(body)}", last.end()
    escaped = re.sub(r'\\"|\\.|\$\([^()\n]*\)|"', lambda m: _ESCAPES.get(m[0], m[0]), body)
    return f'< "{escaped}"', last.end()
