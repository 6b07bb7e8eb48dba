"""Load an object from the user's own Python code."""

import hashlib
import importlib
import importlib.util
import sys
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from juror.errors import JurorError


def load_object(path: str, what: str) -> object:
    """``path`` is ``module:Name`` or ``file.py:Name``. Modules in this folder are found too.

    ``what`` names the kind of object in error messages, such as "agent".
    """
    module, _, name = path.rpartition(":")
    file = Path(module).absolute() if module.endswith(".py") else None
    if file and not file.is_file():
        raise JurorError(f"{what} '{path}': {module} does not exist.")
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        return attrgetter(name)(_import_file(file) if file else importlib.import_module(module))
    except Exception as error:  # The user's module may raise anything as it loads.
        raise JurorError(f"{what} '{path}': {type(error).__name__}: {error}.") from error


def _import_file(file: Path) -> ModuleType:
    """Import it under a name made from its path: its stem may be another module's name."""
    name = f"juror_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    # Dataclasses and pydantic look a class's module up by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
