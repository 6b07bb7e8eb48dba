"""Tell a command's options from its operands."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Arguments:
    operands: list[str] = field(default_factory=list)
    #: By name, without dashes. An option that takes no value has an empty one.
    options: dict[str, list[str]] = field(default_factory=dict)

    def has(self, names: str) -> bool:
        return any(name in self.options for name in names.split())

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.options.get(name, ())]


def parse(words: Sequence[str], valued: str = "", *, stop_at_operand: bool = False) -> Arguments:
    """Read words as ``getopt`` does. ``valued`` lists the options that take a value."""
    parsed, takes_value, rest = Arguments(), valued.split(), iter(words)
    for word in rest:
        if word == "--":
            parsed.operands += rest
        elif word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            value = next(rest, "") if name in takes_value and not equals else value
            parsed.options.setdefault(name, []).append(value)
        elif word.startswith("-") and len(word) > 1:
            for at, letter in enumerate(word[1:], start=2):
                value = (word[at:] or next(rest, "")) if letter in takes_value else ""
                parsed.options.setdefault(letter, []).append(value)
                if letter in takes_value:
                    break
        else:
            parsed.operands += [word, *rest] if stop_at_operand else [word]
    return parsed
