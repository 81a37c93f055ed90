"""What a call costs. An unknown price is None, never zero."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from promptopus.core.contracts import GenerateResult

_VENDOR_BY_PREFIX = {"workers-ai/": "cloudflare", "@cf/": "cloudflare"}
_table_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Tariff:
    """How a model is found in the price table: by host, then model prefix, then `vendor`."""

    model: str | None
    vendor: str | None = None
    url: str = ""
    by_name_alone: bool = False

    def cost(self, answer: GenerateResult) -> float | None:
        if answer.tokens_in is None or answer.tokens_out is None or not self.names_a_vendor():
            return None
        with _table_lock:
            found = _find(self)
            return _price(*found, answer) if found else None

    def names_a_vendor(self) -> bool:
        """False spares loading the table, which takes half a second."""
        return self.model is not None and bool(
            self.vendor
            or self.by_name_alone
            or self.url.startswith("https://")
            or self.model.startswith(tuple(_VENDOR_BY_PREFIX))
        )

    def load_in_background(self) -> None:
        if self.names_a_vendor():
            answer = GenerateResult(tokens_in=1, tokens_out=1)
            threading.Thread(target=self.cost, args=(answer,), daemon=True).start()


def tariff_by_name(model: str | None, vendor: str | None = None) -> Tariff:
    # A tag, as in deepseek-r1:8b, marks a local model, which must not get the hosted price.
    return Tariff(model, vendor, by_name_alone=":" not in (model or ":"))


def compute_cost_usd(
    model: str | None,
    tokens_in: float | None,
    tokens_out: float | None,
    *,
    vendor: str | None = None,
) -> float | None:
    """The list price of a call, or None if it is unknown. `vendor` is an id of genai-prices."""
    if tokens_in is None or tokens_out is None:
        return None
    usage = GenerateResult(tokens_in=int(tokens_in), tokens_out=int(tokens_out))
    return tariff_by_name(model, vendor).cost(usage)


def cost_at(pricing: Mapping[str, float], answer: GenerateResult) -> float | None:
    """By a suite's `pricing` block."""
    if not any(pricing.values()):
        return 0.0
    if answer.tokens_in is None or answer.tokens_out is None:
        return None
    cached = min(answer.tokens_cached, answer.tokens_in)
    return (
        (answer.tokens_in - cached) * pricing["inPerMTok"]
        + cached * pricing.get("cachedInPerMTok", pricing["inPerMTok"])
        + answer.tokens_out * pricing["outPerMTok"]
    ) / 1e6


@cache
def _find(tariff: Tariff) -> tuple[str, str] | None:
    """The table's ids of the vendor and the model."""
    from genai_prices import Usage, calc_price

    model, vendor = tariff.model or "", tariff.vendor
    vendor = next((v for p, v in _VENDOR_BY_PREFIX.items() if model.startswith(p)), vendor)
    model = model.removeprefix("workers-ai/")
    ways: list[dict[str, Any]] = [{"provider_api_url": tariff.url}] if tariff.url else []
    ways += [{"provider_id": vendor}] if vendor or tariff.by_name_alone else []
    for way in ways:
        try:
            found = calc_price(Usage(input_tokens=1, output_tokens=1), model, **way)
        except LookupError:
            continue
        return found.provider.id, model
    return None


def _price(vendor: str, model: str, answer: GenerateResult) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=answer.tokens_in,
        output_tokens=answer.tokens_out,
        cache_read_tokens=answer.tokens_cached or None,
        cache_write_tokens=answer.tokens_cache_written or None,
    )
    # The table files Anthropic's fast tier under "speed".
    tier = answer.service_tier
    context: Any = {"service_tier": tier, "speed": tier} if tier else None
    try:
        return float(
            calc_price(usage, model, provider_id=vendor, price_context=context).total_price
        )
    except (LookupError, ValueError):  # Usage that contradicts itself has no price.
        return None
