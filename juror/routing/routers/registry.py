"""The routers, by name."""

from collections.abc import Callable, Sequence

from juror.errors import JurorError
from juror.extras import has_extra
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Router, Setup
from juror.routing.routers.cross_encoder import CrossEncoderRouter
from juror.routing.routers.embedding import EmbeddingRouter
from juror.routing.routers.gated import GatedRouter
from juror.routing.routers.hybrid import HybridRouter
from juror.routing.routers.keyword import KeywordRouter

ROUTERS: dict[str, Callable[[SkillLibrary, Setup], Router]] = {
    "keyword": KeywordRouter,
    "embedding": EmbeddingRouter,
    "hybrid": HybridRouter,
    "gated": GatedRouter,
    "cross-encoder": CrossEncoderRouter,
}


def router_name(name: str | None, setup: Setup) -> str:
    """A key of ``ROUTERS``. ``None`` is the best that is installed."""
    if name is None:
        if setup.reranker:
            return "cross-encoder"
        return "hybrid" if has_extra("ml") or setup.embedding_model else "keyword"
    key = name.strip().lower().replace("_", "-")
    if key not in ROUTERS:
        raise JurorError(f"--router: '{name}' is not one of {', '.join(ROUTERS)}.")
    return key


def check_models(names: Sequence[str], setup: Setup) -> None:
    """Refuse a model that none of these routers would use."""
    if setup.embedding_model and set(names) == {"keyword"}:
        raise JurorError("--embedding-model: the keyword router uses no model. Drop one of them.")
    if setup.reranker and "cross-encoder" not in names:
        raise JurorError("--reranker: only the cross-encoder router uses one. Drop one of them.")


def build_router(name: str | None, library: SkillLibrary, setup: Setup) -> Router:
    return ROUTERS[router_name(name, setup)](library, setup)
