"""The schema. Any change here, or to a view, needs a migration."""

from juror.store.tables import analyses, imports, routing, runs, scores

__all__ = ["analyses", "imports", "routing", "runs", "scores"]
