"""The sandbox backends, by name. Each is imported only when it is asked for."""

import pkgutil

from juror.errors import JurorError
from juror.extras import require_extra
from juror.sandboxes.base import Backend
from juror.settings import Settings

BACKENDS = {
    "docker": "juror.sandboxes.docker.backend:DockerBackend",
    "kubernetes": "juror.sandboxes.kubernetes.backend:KubernetesBackend",
    "local": "juror.sandboxes.local:LocalBackend",
}


def open_backend(settings: Settings) -> Backend:
    if settings.sandbox not in BACKENDS:
        known = ", ".join(BACKENDS)
        raise JurorError(f"unknown sandbox '{settings.sandbox}'. Choose one of: {known}.")
    if settings.sandbox == "kubernetes":
        require_extra("kubernetes", "--sandbox kubernetes")
    backend: Backend = pkgutil.resolve_name(BACKENDS[settings.sandbox])(settings)
    return backend
