"""A self-contained page: its sections, its styles and scripts, and the parts opened on demand.

All markup comes from the templates, which escape every value. The page's policy lets only its own
style and script run and nothing load, so a slip in a template could still do no harm.
"""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from juror.report import numbers
from juror.report.metrics import Unit
from juror.report.text import printable

STYLES = ("theme", "page", "tables", "plots", "task", "trajectory", "scores", "routing", "print")
_SCRIPTS = ("packs", "comparison", "tables", "downloads", "trials", "routes", "routing")


@dataclass(frozen=True)
class PageSection:
    #: Its anchor, and its template in ``templates/sections``. One that renders nothing is left out.
    name: str
    title: str


@dataclass(frozen=True)
class Pack:
    """Compressed text, which the page unpacks when the reader asks for ``key``."""

    key: str
    data: str

    @classmethod
    def of(cls, key: str, text: str) -> "Pack":
        data = gzip.compress(text.encode(errors="replace"), compresslevel=4, mtime=0)
        return cls(key, base64.b64encode(data).decode())


@dataclass(frozen=True)
class Assets:
    """A page's style and script, and the policy that lets nothing else run or load."""

    style: Markup
    script: Markup
    policy: Markup

    @classmethod
    def of(cls, style: str, script: str, may_ask: str = "'none'") -> "Assets":
        """``may_ask`` is the server that the script and the forms may send to."""
        script = f'"use strict";\n{script}'
        policy = (
            f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
            f"img-src data:; base-uri 'none'; connect-src {may_ask}; form-action {may_ask}"
        )
        return cls(Markup(style), Markup(script), Markup(policy))


def address(task: str, repeat: int | None = None) -> str:
    """What follows ``#`` in a link to a task, or to one of its repeats. It is also a pack's key."""
    name = quote(task, safe="", errors="replace")
    return f"task={name}" if repeat is None else f"task={name}&repeat={repeat}"


def render(template: str, **context: object) -> str:
    return fill(environment(), template, **context)


def fill(templates: Environment, template: str, **context: object) -> str:
    """Control characters and direction overrides are spelled out, so that no text can pose."""
    return printable(templates.get_template(f"{template}.html").render(context))


def render_document(
    frame: str, sections: Sequence[PageSection], packs: Iterable[Pack], **context: object
) -> str:
    """The page of the template ``frame``, which extends ``document.html``."""
    bodies = {each: render(f"sections/{each.name}", **context).strip() for each in sections}
    return render(
        frame,
        **context,
        sections={each: Markup(body) for each, body in bodies.items() if body},
        packs=[(pack.key, Markup(pack.data)) for pack in packs],
        assets=report_assets(),
    )


@cache
def report_assets() -> Assets:
    return Assets.of(joined("styles", "css", STYLES), joined("scripts", "js", _SCRIPTS))


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(
        format_value=numbers.format_value,
        change=numbers.change,
        p_text=numbers.p_text,
        counted=numbers.counted,
        thousands="{:,}".format,
    )
    made.globals.update(
        interval=numbers.interval, address=address, Unit=Unit, MISSING=numbers.MISSING
    )
    return made


def joined(folder: str, suffix: str, names: Sequence[str], package: str = __package__) -> str:
    home = files(package) / folder
    return "\n".join((home / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names)


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
