"""Keys: read from the environment, and kept out of everything that we store or show."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from urllib.parse import quote

from promptopus.core.errors import ConfigError, Issue
from promptopus.core.pieces import Pieces
from promptopus.core.text import shorten, to_json, well_formed

REDACTED = "[redacted]"
SECRET_NAME = re.compile(r"(key|token|secret|passw(or)?d|authorization|cookie)$", re.IGNORECASE)
_KEY_OR_SETTING = re.compile(r"((?<!API)(?<!API_)KEY|_PASS|SQL_PWD|DB_PWD)$", re.IGNORECASE)
_SECRET_PART = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD|PAT|CREDENTIALS?)(_|$)", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*[0-9])\w[\w.+=/-]{11,}")
_URL_PASSWORD = re.compile(r"[\w+.-]+://[^/:@\s]*:([^/@\s]+)@")
_WORDS = re.compile(r"[a-z_.]{,20}")
_SETTING = re.compile(r"[a-z_.]{,20}([_.-]v\d{1,2})?")

T = TypeVar("T")
_known: tuple[str, ...] = ()
_keys_needed = ContextVar("keys_needed", default=True)


def require_env(*names: str) -> str:
    """The first of these variables that is set. A fork's workflow gets empty strings."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    message = f"the environment variable {' or '.join(names)} is not set"
    raise ConfigError([Issue(message, missing_key=True)])


def require_key(*names: str) -> str:
    """A key from the first of these variables that is set. It is redacted from then on."""
    try:
        key = require_env(*names)
    except ConfigError:
        if _keys_needed.get():
            raise
        return "unset"
    remember(key)
    return key


@contextmanager
def without_keys() -> Iterator[None]:
    """For building providers that will send nothing."""
    token = _keys_needed.set(False)
    try:
        yield
    finally:
        _keys_needed.reset(token)


def remember(secret: str) -> None:
    global _known
    # Placeholders for local servers, such as "ollama" or "EMPTY", are ordinary words.
    if len(secret) >= 8 or (len(secret) >= 5 and not secret.isalpha() and not secret.isdigit()):
        spellings = {secret, quote(secret, safe=""), to_json(secret)[1:-1]}
        _known = tuple(sorted(spellings.union(_known), key=len, reverse=True))


def remember_environment() -> None:
    """Plugins read keys that we never see, so take every variable that is named like one."""
    for name, written in os.environ.items():
        value = written.strip()
        if password := _URL_PASSWORD.match(value):
            remember(password[1])
        elif len(value) >= 8 and is_key(name, value):
            remember(value)


def is_key(name: str, value: str) -> bool:
    """Not PROMPT_KEY=support-v1, SECOND_PASS=1 or TOKEN_FILE=/run/token, which are settings."""
    if len(value) < 8:
        return bool(value) and name.upper().endswith(("PASSWORD", "PASSWD", "SECRET"))
    if _KEY_OR_SETTING.search(name):
        return not (_WORDS if "SECRET" in name.upper() else _SETTING).fullmatch(value)
    if SECRET_NAME.search(name):
        return True
    return bool(_SECRET_PART.search(name) and _RANDOM.fullmatch(value))


def shown(value: object, limit: int = 80) -> str:
    """A value for a message. It is redacted first: a key cut in half would not be recognised."""
    return shorten(redact(repr(value)), limit)


def holds_secret(text: str, *, words_too: bool = True) -> bool:
    """A password such as `postgres` is also a word, which a path may hold and tell nothing."""
    return any(one in text and (words_too or not _WORDS.fullmatch(one)) for one in _known)


def was_redacted(value: object) -> bool:
    """Whether something read from a report is no longer what was asked or answered."""
    return REDACTED in repr(value)


def redact(value: T) -> T:
    """JSON data with known keys removed and lone surrogates replaced."""
    cleaned: Any = value
    if isinstance(value, str | Pieces):
        cleaned = well_formed(str(value))
        for secret in _known:
            if secret in cleaned:
                cleaned = cleaned.replace(secret, REDACTED)
    elif isinstance(value, dict):
        cleaned = {redact(key): redact(item) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        cleaned = [redact(item) for item in value]
    return cleaned  # type: ignore[no-any-return]
