"""From a model's name to where it is served and which key opens it."""

import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from juror.errors import JurorError
from juror.models import catalogue

OPENAI, ANTHROPIC, GEMINI = "openai", "anthropic", "gemini"
_DEFAULT_BASES = {
    OPENAI: "https://api.openai.com/v1",
    ANTHROPIC: "https://api.anthropic.com",
    GEMINI: "https://generativelanguage.googleapis.com",
}
#: The providers that serve OpenAI's Responses.
SERVE_RESPONSES = (OPENAI, "azure")
#: Before a model's name, this asks for Responses.
RESPONSES_PREFIX = "responses/"
_SECRET_NAME = re.compile(r"(API_KEY|_TOKEN|SECRET_ACCESS_KEY)$")
#: Shorter values are placeholders such as "EMPTY", and hiding them would garble ordinary text.
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    provider: str
    #: As the provider names it.
    model: str
    #: ``None`` for the provider's own address.
    api_base: str | None
    key: str | None = field(default=None, repr=False)
    #: juror's own client calls it through OpenAI's Responses, not Chat Completions.
    responses: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def key_variable(self) -> str:
        return _key_variable(self.provider)

    @property
    def url(self) -> str | None:
        """``None`` where only litellm knows the address."""
        return self.api_base or _DEFAULT_BASES.get(self.provider)

    def scrub(self, text: str) -> str:
        """Hide the key, which some providers quote in their errors."""
        secrets = [self.key or ""]
        if self.provider not in _DEFAULT_BASES:
            # litellm reads other providers' secrets itself, under many names.
            secrets += [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                for form in (secret, secret.replace("/", "\\/")):
                    text = text.replace(form, "[key hidden]")
        return text


def find_endpoint(model: str, api_base: str | None, *, assume: str = OPENAI) -> Endpoint:
    """Resolve a name as litellm does. ``assume`` is the provider of a name that shows none."""
    provider, name = _split(model.strip(), api_base, assume)
    if provider in _DEFAULT_BASES:
        prefix = provider.upper()
        api_base = api_base or os.getenv(f"{prefix}_BASE_URL") or os.getenv(f"{prefix}_API_BASE")
    asked = provider in SERVE_RESPONSES and name.startswith(RESPONSES_PREFIX)
    if asked and not (name := name.removeprefix(RESPONSES_PREFIX)):
        raise JurorError(f"'{model}' is not a model: name one like openai/responses/gpt-5.5.")
    endpoint = Endpoint(provider, name, _checked(api_base) if api_base else None, _key(provider))
    if not (endpoint.key or endpoint.api_base) and (missing := _missing_variables(endpoint)):
        raise JurorError(
            f"{model} needs a key: set {missing}, or give --api-base for a server that needs none."
        )
    return replace(endpoint, responses=asked or _needs_responses(endpoint))


def _needs_responses(endpoint: Endpoint) -> bool:
    """OpenAI's reasoning models take tools, and keep their reasoning, only through Responses.

    Another server with such a model may lack that route, so it gets Chat until it asks for more.
    """
    if endpoint.provider not in SERVE_RESPONSES:
        return False
    entry = catalogue.look_up(endpoint.full_name)
    host = f".{urlsplit(endpoint.url or '').hostname}"
    official = endpoint.provider != OPENAI or host.endswith((".api.openai.com", ".azure.com"))
    reasons = bool(entry.get("supports_reasoning"))
    return entry.get("mode") == "responses" or (official and reasons)


def _split(model: str, api_base: str | None, assume: str) -> tuple[str, str]:
    prefix, slash, name = model.partition("/")
    if not model or (slash and not (prefix and name)):
        raise JurorError(f"'{model}' is not a model: name one like openai/gpt-5.5.")
    if slash and (prefix.lower() in _DEFAULT_BASES or _known_to_litellm(prefix.lower())):
        return prefix.lower(), name
    if api_base:
        return assume, model
    provider = str(catalogue.look_up(model).get("litellm_provider"))
    if provider in _DEFAULT_BASES:
        return provider, model
    raise JurorError(
        f"the provider of '{model}' is not known: name it like openai/gpt-5.5, "
        "or give the server's address with --api-base."
    )


def _known_to_litellm(provider: str) -> bool:
    from juror.models.transports import load_litellm

    return provider in load_litellm().provider_list


def _missing_variables(endpoint: Endpoint) -> str:
    if endpoint.provider in _DEFAULT_BASES:
        return endpoint.key_variable
    from juror.models.transports import load_litellm

    missing = load_litellm().validate_environment(endpoint.full_name)["missing_keys"]
    # litellm also lists addresses and cloud credentials that have defaults of their own.
    return " or ".join(name for name in missing if name.endswith("_API_KEY"))


def _key_variable(provider: str) -> str:
    return f"{provider.upper()}_API_KEY"


def _key(provider: str) -> str | None:
    key = os.getenv(_key_variable(provider), "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise JurorError(f"{_key_variable(provider)} holds a space or a character that no key has.")
    return key or None


def _checked(api_base: str) -> str:
    try:
        parts = urlsplit(api_base.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise JurorError("--api-base must be an address such as http://localhost:8000/v1.")
    if parts.username or parts.password or parts.query:
        raise JurorError(
            "--api-base is stored with the run, so it may hold no password or query: "
            "put the key in the provider's variable, such as OPENAI_API_KEY."
        )
    return re.sub(r"(/chat/completions|/responses|/messages)?/*$", "", parts.geturl())
