"""The built-in paradigms, by the name of their condition, and a user's own, by import path."""

import re
from collections.abc import Mapping

from juror.errors import JurorError
from juror.plugins import load_object
from juror.variants.layout import Paradigm
from juror.variants.transforms.flat import FLAT
from juror.variants.transforms.pd import PD
from juror.variants.transforms.placebo import PLACEBO

#: Those that keep all of a skill's knowledge, and are built by default.
LAYOUTS: Mapping[str, Paradigm] = {"flat": FLAT, "pd": PD}
PARADIGMS: Mapping[str, Paradigm] = {**LAYOUTS, "placebo": PLACEBO}

_DOTTED_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_IMPORT_PATH = re.compile(rf"(?:.+\.py|{_DOTTED_NAME}):{_DOTTED_NAME}")


def is_import_path(text: str) -> bool:
    """Whether it has the form ``file.py:NAME`` or ``module:NAME``."""
    return bool(_IMPORT_PATH.fullmatch(text))


def load_paradigm(text: str) -> Paradigm:
    """A paradigm by its name or its import path. An import path runs the user's code."""
    if text.lower() in PARADIGMS:
        return PARADIGMS[text.lower()]
    if not is_import_path(text):
        raise JurorError(
            f"--conditions: cannot build '{text}'. Choose from {', '.join(PARADIGMS)}, "
            "or give your own as NAME=file.py:PARADIGM."
        )
    if not isinstance(paradigm := load_object(text, "paradigm"), Paradigm):
        raise JurorError(
            f"paradigm '{text}': is a {type(paradigm).__name__}, "
            "not a juror.variants.layout.Paradigm."
        )
    return paradigm
