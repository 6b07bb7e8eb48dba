"""The schema. Any change here, or to a view, needs a migration."""

from juror.store.tables import (
    ablations,
    analyses,
    imports,
    improvements,
    reviews,
    routing,
    runs,
    scores,
)

__all__ = [
    "ablations",
    "analyses",
    "imports",
    "improvements",
    "reviews",
    "routing",
    "runs",
    "scores",
]
