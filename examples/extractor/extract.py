"""A small rule-based stand-in for an LLM extractor: a prompt on stdin, JSON on stdout."""

import json
import re
import sys

CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP"}


def extract(email: str) -> dict[str, object]:
    number = re.search(r"INV-\d+", email)
    due = re.search(r"\d{4}-\d\d-\d\d", email)
    amounts = re.findall(r"([$€£])(\d[\d,]*(?:\.\d\d)?)", email)
    # Subtotals and taxes come before the total.
    symbol, total = amounts[-1] if amounts else ("", "")
    return {
        "invoice": number and number[0],
        "total": float(total.replace(",", "")) if total else None,
        "currency": CURRENCIES.get(symbol),
        "due": due and due[0],
    }


if __name__ == "__main__":
    _, _, email = sys.stdin.buffer.read().decode().partition("Email:")
    print(json.dumps(extract(email)))
