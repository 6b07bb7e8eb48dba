"""Measure whether the way an Agent Skill is written changes what an agent does."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from juror.api import Database, JurorError, Report, run

__version__ = "0.1.0"
__all__ = ["Database", "JurorError", "Report", "run"]


def __getattr__(name: str) -> object:
    # NumPy and SQLAlchemy load on first use, so that `juror --help` stays quick.
    if name in __all__:
        from juror import api

        return getattr(api, name)
    raise AttributeError(f"module 'juror' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
