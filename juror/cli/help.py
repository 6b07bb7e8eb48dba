"""How ``--help`` is laid out, the same for every command."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperGroup
from typer.models import DefaultPlaceholder

Row = tuple[str, str]

_COMMAND_TOPICS = {
    "Start here": "demo doctor",
    "Prepare a study": "tasks evals build-variants check-variant review-variants plan",
    "Run it, or bring your own trials": "run trigger ablate improve import usage analyze judge",
    "Read the results": "report view query gate",
    "Without trials": "score revise route",
}
_OPTION_TOPICS = {
    "The study": "--tasks --task --trials --conditions --seed --rewriter --preset --reward "
    "--pass-mark --like --changed --reuse",
    "Models": "--agent --model --api-base --reasoning-effort --max-steps --agent-path "
    "--agent-version --judge --budget --subscription --token-limit",
    "Sandboxes": "--sandbox --concurrency --retries --network --registry --namespace "
    "--kube-context --allow-env --allow-mount --allow-privileged --withhold",
    "The comparison": "--baseline --metric --margin --these-tasks --until-decided",
}
#: A longer list of options is split by topic.
_ONE_LIST = 25
_VALUES = {"int": "N", "float": "NUMBER", "path": "PATH", "str": "TEXT"}


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.get_params(ctx) if each.param_type_name == "argument"]
        return ["[OPTIONS]", *map(_usage, arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments, options = [], []
        for parameter in self.get_params(ctx):
            if not (record := parameter.get_help_record(ctx)):
                continue
            name, text = record[0], _in_words(record[1])
            if parameter.param_type_name == "argument":
                arguments.append((_usage(parameter), text.removesuffix(" [required]")))
            else:
                options.append((re.sub(r"<(\w+)[^>]*>+", _value, name), text))
        topics = _OPTION_TOPICS if len(options) > _ONE_LIST else {}
        _write(formatter, {"Arguments": arguments} | _by_topic(options, topics, "Options"))


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = [(name, each.get_short_help_str(200)) for name, each in self.commands.items()]
        _write(formatter, _by_topic(rows, {} if ctx.parent else _COMMAND_TOPICS, "Commands"))


def lay_out(app: Typer) -> None:
    """Give this layout to every command and group that has no class of its own."""
    for command in app.registered_commands:
        if command.cls in (None, TyperCommand):
            command.cls = Command
    if app.info.cls is None or isinstance(app.info.cls, DefaultPlaceholder):
        app.info.cls = Group
    for group in app.registered_groups:
        if group.typer_instance:
            lay_out(group.typer_instance)


def _usage(argument: Any) -> str:
    name = str(argument.metavar or argument.name).upper() + ("..." if argument.nargs < 0 else "")
    return name if argument.required else f"[{name}]"


def _in_words(text: str) -> str:
    text = re.sub(r"([\d.]+)<=x<=([\d.]+)\]$", r"\1 to \2]", text.replace("  [", " ["))
    return re.sub(r"x>=([\d.]+)\]$", r"at least \1]", text)


def _value(match: re.Match[str]) -> str:
    return _VALUES.get(match[1], match[1].upper())


def _by_topic(rows: Sequence[Row], topics: Mapping[str, str], rest: str) -> dict[str, list[Row]]:
    left = {row[0].split()[0]: row for row in rows}
    lists = {
        title: [left.pop(name) for name in names.split() if name in left]
        for title, names in topics.items()
    }
    return lists | {rest: list(left.values())}


def _write(formatter: Any, lists: Mapping[str, Sequence[Row]]) -> None:
    width = max((len(name) for rows in lists.values() for name, _ in rows), default=0)
    for title, rows in lists.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in rows])
