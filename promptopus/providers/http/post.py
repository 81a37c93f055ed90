"""For plugins that call an HTTP API: sending as the built-in providers do."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from promptopus.core.spec import Spec
from promptopus.providers.base import timeout_seconds
from promptopus.providers.http.failures import bad_reply, failure
from promptopus.providers.http.remote import STANDARD_HEADERS

if TYPE_CHECKING:
    from promptopus.providers.http.transport import Transport


def post_json(
    url: str,
    body: Any,
    *,
    headers: Mapping[str, str] | None = None,
    timeout_ms: float | None = None,
) -> Any:
    """POST JSON, and return the JSON reply. A failure is a ProviderError that says how to retry."""
    address = urlsplit(url)
    seconds = timeout_seconds(Spec({"timeoutMs": timeout_ms} if timeout_ms else {}))
    named = {name.title(): value for name, value in {**STANDARD_HEADERS, **(headers or {})}.items()}
    transport = _transport(f"{address.scheme}://{address.netloc}", seconds)
    reply = transport.send("POST", url, named, json.dumps(body).encode())
    if reply.status >= 300:
        raise failure(reply)
    if (data := reply.json()) is None:
        raise bad_reply("the reply is not JSON", reply.text())
    return data


@lru_cache(maxsize=32)
def _transport(origin: str, timeout_s: float) -> "Transport":
    from promptopus.providers.http.transport import Transport

    return Transport(origin, timeout_s)
