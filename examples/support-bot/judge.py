"""A rule-based stand-in for a judge model, so that the example needs no key."""

import re


def score(prompt: str) -> dict[str, object]:
    """The share of the answer's words that the source holds."""
    sections = {
        name: set(re.findall(r"\w+", text.lower()))
        for name, text in re.findall(r"<(source|answer)-\w+>(.*?)</\1-", prompt, re.DOTALL)
    }
    invented = sorted(sections["answer"] - sections["source"])
    return {
        "score": 1 - len(invented) / max(len(sections["answer"]), 1),
        "reasoning": f"not in the source: {', '.join(invented) or 'nothing'}",
    }
