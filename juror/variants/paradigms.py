"""The ways of writing a skill that juror can build, by the name of their condition."""

import hashlib
import inspect
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from juror.variants.flat import FLAT
from juror.variants.layout import Paradigm
from juror.variants.pd import PD

PARADIGMS: Mapping[str, Paradigm] = {"flat": FLAT, "pd": PD}


@cache
def code_digest(paradigm: Paradigm) -> str:
    """Changes with a paradigm's own module, and with the code that reads and writes for it."""
    here = Path(__file__).parent
    files = [*sorted(here.glob("*.py")), *sorted(here.with_name("skills").glob("*.py"))]
    own = inspect.getmodule(paradigm.arrange)
    files += [Path(name)] if (name := getattr(own, "__file__", None)) else []
    digest = hashlib.sha256(paradigm.brief.encode())
    for path in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()
