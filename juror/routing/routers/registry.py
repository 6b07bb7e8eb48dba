"""The routers, by name."""

from collections.abc import Callable

from juror.errors import JurorError
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Router, Setup
from juror.routing.routers.embedding import EmbeddingRouter
from juror.routing.routers.hybrid import HybridRouter
from juror.routing.routers.keyword import KeywordRouter

ROUTERS: dict[str, Callable[[SkillLibrary, Setup], Router]] = {
    "keyword": KeywordRouter,
    "embedding": EmbeddingRouter,
    "hybrid": HybridRouter,
}


def build_router(name: str | None, library: SkillLibrary, setup: Setup) -> Router:
    """``None`` is the best that is installed."""
    from juror.extras import has_extra

    name = name or ("hybrid" if has_extra("ml") or setup.embedding_model else "keyword")
    if name not in ROUTERS:
        raise JurorError(f"--router: '{name}' is not one of {', '.join(ROUTERS)}.")
    return ROUTERS[name](library, setup)
