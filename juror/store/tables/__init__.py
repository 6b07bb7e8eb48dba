"""The schema. Any change here, or to a view, needs a migration."""

from juror.store.tables import analyses, runs

__all__ = ["analyses", "runs"]
