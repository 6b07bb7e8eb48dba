"""The schema. Any change here, or to a view, needs a migration."""

from juror.store.tables import analyses, routing, runs, scores

__all__ = ["analyses", "routing", "runs", "scores"]
