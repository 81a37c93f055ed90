"""A small rule-based stand-in for a RAG application: it retrieves an article and quotes it."""

import re
from collections.abc import Iterable
from pathlib import Path

ARTICLES = [path.read_text() for path in sorted(Path(__file__).parent.glob("articles/*.md"))]
HAND_OVER = "I could not find that in our help centre. Please write to help@example.com."
COMMON_WORDS = {"and", "are", "can", "does", "for", "how", "the", "what", "when", "you", "your"}


def answer(question: str, messages: Iterable[dict[str, str]] = ()) -> dict[str, object]:
    # A follow-up such as "And express?" needs the earlier questions to find its article.
    asked = " ".join(turn["content"] for turn in messages if turn["role"] == "user")
    article = best_match(f"{asked} {question}", ARTICLES)
    sentence = best_match(question, article.splitlines()) if article else None
    # `context` is what the faithfulness judge holds the answer to.
    return {"text": sentence or HAND_OVER, "context": [article] if article else []}


def best_match(query: str, texts: list[str]) -> str | None:
    wanted = keywords(query)
    best = max(texts, key=lambda text: len(wanted & keywords(text)))
    return best if wanted & keywords(best) else None


def keywords(text: str) -> set[str]:
    words = set(re.findall(r"[a-z]{3,}", text.lower())) - COMMON_WORDS
    return {word.removesuffix("s") for word in words}
