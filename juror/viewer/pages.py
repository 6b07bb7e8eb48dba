"""The viewer's pages. They extend the report's, and take its styles, macros and escaping."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.responses import HTMLResponse

from juror.report.ablation import part_name
from juror.report.html.document import STYLES, Assets, environment, fill, joined
from juror.settings import Settings
from juror.store.evidence import JudgedAccess
from juror.viewer.guard import NO_FRAMING
from juror.viewer.studies import State, agents_and_models


def link(path: str, **query: object) -> str:
    """Ids go in the query, since an imported run's id is any text. Empty values are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def page(template: str, db: Path, status: int = 200, **context: object) -> HTMLResponse:
    def command(*words: str) -> str:
        return shlex.join(["juror", *words, *([] if db == Settings().db else ["--db", str(db)])])

    text = markup(template, assets=_assets(), db=db, command=command, packs=[], **context)
    return as_page(text, _assets(), status)


def as_page(text: str, assets: Assets, status: int = 200) -> HTMLResponse:
    return HTMLResponse(text, status, {"Content-Security-Policy": f"{assets.policy}; {NO_FRAMING}"})


def markup(template: str, **context: object) -> str:
    return fill(_templates(), template, **context)


@cache
def _templates() -> Environment:
    reports = environment()
    assert reports.loader
    templates = reports.overlay(loader=ChoiceLoader([PackageLoader(__package__), reports.loader]))
    templates.filters = reports.filters | {
        "local_time": _local_time,
        "agents_and_models": agents_and_models,
        "file_name": _file_name,
    }
    templates.globals = {
        **reports.globals,
        "link": link,
        "State": State,
        "part_name": part_name,
    }
    return templates


@cache
def _assets() -> Assets:
    def both(folder: str, suffix: str, reports: Sequence[str], own: Sequence[str]) -> str:
        return f"{joined(folder, suffix, reports)}\n{joined(folder, suffix, own, __package__)}"

    style = both("styles", "css", STYLES, ["viewer"])
    script = both("scripts", "js", ["comparison", "trials"], ["live", "reviews"])
    return Assets.of(style, script, may_ask="'self'")


def _file_name(access: JudgedAccess) -> str:
    """Every skill has a ``SKILL.md``, so that alone is named with its skill."""
    return f"{access.skill}/{access.path}" if access.path.lower() == "skill.md" else access.path


def _local_time(text: str | None) -> str:
    """An imported time is shown as its source wrote it, if it is no ISO time."""
    try:
        return f"{datetime.fromisoformat(text or '').astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return text or ""
