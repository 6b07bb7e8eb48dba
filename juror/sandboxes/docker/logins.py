"""Registry logins. A credential helper that fails costs only the login that it holds."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from docker import APIClient, auth
from docker.credentials import StoreError
from docker.errors import DockerException, InvalidRepository

_log = logging.getLogger(__name__)
#: The last two come from a helper whose answer is not the JSON that it should be.
_HELPER_ERRORS = (DockerException, StoreError, ValueError, KeyError)


class Logins(auth.AuthConfig):
    """Stands in for the SDK's own, which asks every helper before a build and fails if one does."""

    def __init__(self, api: APIClient) -> None:
        super().__init__(auth.load_config())
        self._for_builds: frozenset[str] = frozenset()
        self._warned: set[str] = set()
        api._auth_configs = self  # type: ignore[attr-defined]

    def offer_for(self, images: Iterable[str]) -> None:
        """Let builds have the logins for these images' registries."""
        for image in images:
            with suppress(InvalidRepository):
                self._for_builds |= {auth.resolve_repository_name(image)[0]}

    def get_all_credentials(self) -> dict[str, Any]:
        logins = {registry: self.resolve_authconfig(registry) for registry in self._for_builds}
        return {registry: login for registry, login in logins.items() if login}

    def resolve_authconfig(self, registry: str | None = None) -> Any:
        """With no login, a public image is still pulled."""
        try:
            return super().resolve_authconfig(registry)
        except _HELPER_ERRORS as error:
            if (name := registry or auth.INDEX_NAME) not in self._warned:
                self._warned.add(name)
                _log.warning("going on without a login for %s: %s", name, _reason(error))
            return None

    def failing(self) -> dict[str, str]:
        """The registries whose helper fails, each with its reason."""
        found = {}
        for registry in [*self.cred_helpers, *([auth.INDEX_NAME] if self.creds_store else [])]:
            try:
                super().resolve_authconfig(registry)
            except _HELPER_ERRORS as error:
                found[registry] = _reason(error)
        return found


def _reason(error: Exception) -> str:
    """A malformed answer is not quoted, since it may hold a secret."""
    if isinstance(error, ValueError | KeyError):
        return "its credential helper's answer cannot be read"
    return " ".join(str(error.__cause__ or error).split())[:300]
