"""GitHub's REST API: authentication, retries, paging and downloads."""

import os
import time
from collections.abc import Iterator
from typing import IO, Any, Self

import requests
import tenacity

from promptopus.core.errors import ConfigError
from promptopus.core.files import MIB
from promptopus.core.secrets import remember
from promptopus.core.text import shorten

PAGE_SIZE = 100
_TIMEOUT_S = 30
_LONGEST_WAIT_S = 90
_MOST_PAGES = 100


class GitHubError(Exception):
    """`status` is None when no usable answer came. `wait_s` is what a rate limit asks for."""

    def __init__(self, message: str, status: int | None = None, wait_s: float | None = None):
        super().__init__(message)
        self.status, self.wait_s = status, wait_s
        self.is_limited = status == 429 or (status == 403 and wait_s is not None)
        self.is_outage = status is None or status >= 500
        self.is_refusal = status in (401, 403, 404) and not self.is_limited
        self.is_read_only = status == 403 and not self.is_limited


class GitHub:
    """A path that starts with a slash is under the repository."""

    def __init__(self, api_url: str, repository: str, token: str) -> None:
        if not (token.isascii() and token.isprintable()):
            raise ConfigError("the GitHub token holds characters that no token has")
        remember(token)
        self.api_url = api_url.rstrip("/")
        self._root = f"{self.api_url}/repos/{repository}"
        self._token = token
        self._session = requests.Session()
        self._session.auth = self._authorize  # As a header, a .netrc entry would replace it.
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["X-GitHub-Api-Version"] = "2022-11-28"

    @classmethod
    def from_environment(cls, token_variable: str) -> Self:
        if not (token := os.environ.get(token_variable, "").strip()):
            raise ConfigError(f"the environment variable {token_variable} is not set")
        if not (repository := os.environ.get("GITHUB_REPOSITORY")):
            raise ConfigError("the environment variable GITHUB_REPOSITORY is not set")
        return cls(os.environ.get("GITHUB_API_URL") or "https://api.github.com", repository, token)

    def get(self, path: str, **query: str | int) -> Any:
        return _json(self._request("GET", path, params=query))

    def send(self, method: str, path: str, body: object = None) -> Any:
        response = self._request(method, path, json=body)
        return _json(response) if response.content else None

    def pages(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """The items of a list, which some endpoints put under `key`."""
        params = {"per_page": PAGE_SIZE, **query}
        for _ in range(_MOST_PAGES):
            response = self._request("GET", path, params=params)
            items = _json(response)
            items = items.get(key) if key and isinstance(items, dict) else items
            if not isinstance(items, list):
                raise GitHubError("GitHub's answer is not the list that was asked for")
            yield from items
            path, params = response.links.get("next", {}).get("url", ""), {}
            if not path:
                return
            if not path.startswith(f"{self.api_url}/"):
                break  # The token goes to no other host.
        raise GitHubError("GitHub's list could not be read to its end")

    def download(self, path: str, target: IO[bytes], limit: int, **options: Any) -> None:
        """`requests` drops the token when a redirect leaves the host."""

        def attempt() -> None:
            target.seek(0)
            target.truncate()
            with self._once("GET", path, stream=True, **options) as response:
                try:
                    for chunk in response.iter_content(MIB):
                        target.write(chunk)
                        if target.tell() > limit:
                            raise too_large(limit)
                except requests.RequestException as error:
                    raise GitHubError(f"the download broke off ({type(error).__name__})") from None

        _retrying("GET")(attempt)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _request(self, method: str, path: str, **options: Any) -> requests.Response:
        return _retrying(method)(self._once, method, path, **options)

    def _once(self, method: str, path: str, **options: Any) -> requests.Response:
        url = self._root + path if path.startswith("/") else path
        try:
            response = self._session.request(method, url, timeout=_TIMEOUT_S, **options)
        except requests.RequestException as error:
            # The exception's text may hold a signed download address.
            raise GitHubError(f"GitHub could not be reached ({type(error).__name__})") from None
        if response.ok:
            return response
        try:
            said = f": {shorten(str(response.json()['message']), 200).rstrip('.')}"
        except (ValueError, KeyError, TypeError, requests.RequestException):
            said = ""
        status = response.status_code
        raise GitHubError(f"GitHub answered {status}{said}", status, _asked_wait(response, said))


def too_large(limit: int) -> ConfigError:
    return ConfigError(f"it is larger than the limit of {limit // MIB:,} MiB")


def _json(response: requests.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GitHubError("GitHub's answer is not JSON") from None


def _asked_wait(response: requests.Response, message: str) -> float | None:
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, float(reset) - time.time())
    return 60 if response.status_code == 429 or "rate limit" in message.lower() else None


def _retrying(method: str) -> tenacity.Retrying:
    def is_worth_retrying(error: BaseException) -> bool:
        if not isinstance(error, GitHubError) or (error.wait_s or 0) > _LONGEST_WAIT_S:
            return False
        # A POST that met an outage may have been carried out all the same.
        return error.is_limited or (error.is_outage and method != "POST")

    def wait(state: tenacity.RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "wait_s", None)
        return tenacity.wait_exponential()(state) if asked is None else float(asked)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_worth_retrying),
        wait=wait,
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
