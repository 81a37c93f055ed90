"""The user's application behind an HTTP endpoint."""

import re
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from promptopus.core.contracts import GenerateResult
from promptopus.core.messages import Request
from promptopus.providers.apps.templates import read_reply, template_values
from promptopus.providers.http.failures import failure
from promptopus.providers.http.remote import RemoteProvider
from promptopus.suite.templates import fill, fill_data

_ABOUT_AN_ERROR = re.compile(
    r"error.*|.*(id|code)|status|type|message|details?|path|time(stamp)?", re.IGNORECASE
)


class HttpProvider(RemoteProvider):
    kind = "http"
    is_application = True

    def find_url(self) -> str:
        url: str = self.spec.get("url", "")
        if not urlsplit(url).scheme:
            base = super().find_url()
            url = f"{base.rstrip('/')}/{url.lstrip('/')}" if url else base
        self._url = url
        return url

    def check(self, request: Request) -> None:
        self._request(request)

    def identity(self, request: Request) -> Any:
        return [super().identity(request), self._url, self.own_headers]

    def send(self, request: Request) -> GenerateResult:
        reply = self.exchange(*self._request(request))
        data = reply.json()
        has_error = isinstance(data, dict) and bool(data.get("error") or data.get("errors"))
        if has_error and "answerPath" not in self.spec and not _holds_answer(data):
            raise failure(reply)
        answer = read_reply(self.spec, data if isinstance(data, str) else reply.text())
        if has_error and not (answer.text or answer.tool_calls):
            raise failure(reply)
        return answer

    def _request(self, request: Request) -> tuple[str, str, Any]:
        values = template_values(request)
        method = self.spec.get("method", "POST")
        body = self.spec.get("body", None if method == "GET" else {"prompt": "{{prompt}}"})
        return method, fill(self._url, values, partial(quote, safe="")), fill_data(body, values)


def _holds_answer(data: dict[str, Any]) -> bool:
    return any(value and not _ABOUT_AN_ERROR.fullmatch(key) for key, value in data.items())
