"""A user's own agent, written in Python and named by its import path."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from juror.agents.base import Agent, Assignment, Work
from juror.errors import JurorError
from juror.sandboxes.base import Toolkit


def load_factory(path: str) -> Callable[..., object]:
    """``path`` is ``module:Name`` or ``file.py:Name``. Modules in this folder are found too."""
    module, _, name = path.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise JurorError(f"agent '{path}': {module} does not exist.")
        folder, module = Path(module).absolute().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        factory: Callable[..., object] = pkgutil.resolve_name(f"{module}:{name}")
    except Exception as error:  # The user's module may raise anything as it loads.
        raise JurorError(f"agent '{path}': {type(error).__name__}: {error}.") from error
    if not callable(factory):
        raise JurorError(f"agent '{path}': {name} is neither a class nor a function.")
    return factory


class Plugin(Agent):
    """Fills in what the user's object leaves out: all it must have is ``run``."""

    #: Only juror's own model-free agents may run outside a container.
    scripted = False

    def __init__(self, path: str, inner: Any, model: str | None) -> None:
        if not callable(getattr(inner, "run", None)):
            raise JurorError(f"agent '{path}' has no run(assignment) method.")
        self._inner = inner
        self.name = str(getattr(inner, "name", path))
        self.version = str(getattr(inner, "version", "unknown"))
        self.model = getattr(inner, "model", model)

    def skills_folder(self, home: str) -> str:
        return str(getattr(self._inner, "skills_folder", super().skills_folder)(home))

    def toolkits(self, architecture: str) -> Sequence[Toolkit]:
        return tuple(getattr(self._inner, "toolkits", super().toolkits)(architecture))

    def run(self, assignment: Assignment) -> Work:
        work = self._inner.run(assignment)
        if not isinstance(work, Work):
            raise JurorError(f"{self.name}: run() must return a Work, not {type(work).__name__}.")
        return work
