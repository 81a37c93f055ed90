"""A model, its judge and a suite for them, with all that a pull request can do to either."""

import random
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.server import Reply, chat
from tests.support.suites import judge_at, write_suite

GOOD = {"type": "contains", "value": "good"}
CHANCES = (0.99,) * 7 + (0.8,) * 2 + (0.3,)


def questions(count=20, prefix="c", first=0, **fields):
    return [{"id": f"{prefix}{n}", "vars": {"n": n}} | fields for n in range(first, first + count)]


class Helpdesk:
    """It answers "good" to question N, as changed by the words of its system prompt and `state`.

    `break=1,2` or `break=all` answers "bad", and `crash=` errors. `noisy` passes each case by
    chance, and `keep=0.7` keeps that share of its passes. `cite` adds a citation, `terse` gets a
    lower score from the judge, and `say=WORD` answers WORD for "good". In `state`, `harsh` lowers
    every score of the judge, and `mute` makes it give none.
    """

    def __init__(self, serve):
        self.state, self.server = "", serve(self._respond)
        self._turns, self._lock = Counter(), threading.Lock()

    def _respond(self, request):
        if request.json["model"] == "judge":
            score = 0.72 if "terse" in request.prompt or "harsh" in self.state else 0.95
            return chat("No idea." if "mute" in self.state else f'{{"score": {score}}}')
        words = f"{request.system or ''} {request.prompt} {self.state}".split()
        options = dict(word.partition("=")[::2] for word in words)
        number = next(word for word in request.prompt.split() if word.isdigit())
        if {number, "all"} & {*options.get("crash", "").split(",")}:
            return Reply({"error": "it crashed"}, 400)
        with self._lock:
            self._turns[asked := (request.system, request.prompt, self.state)] += 1
            luck = random.Random(f"{asked} {self._turns[asked]}").random()
        chance = CHANCES[int(number) % 10] if "noisy" in options else 1
        is_broken = any({number, "all"} & {*w[6:].split(",")} for w in words if w[:6] == "break=")
        is_good = not is_broken and luck < chance * float(options.get("keep", 1))
        parts = [options.get("say", "good") if is_good else "bad", f"answer {number}"]
        parts += [word for word in ("terse", "cite") if word in options]
        return chat(" ".join(parts + [str(luck)] * ("noisy" in options)))


@dataclass
class Commit:
    system: str = "Help."
    prompt: str = "question {{n}}"
    cases: list = field(default_factory=questions)
    graders: list = field(default_factory=lambda: [GOOD])
    provider: dict = field(default_factory=dict)
    """Keys to add. Without `cache: true` it is the team's own server, which cannot be asked again."""
    top: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    state: str = ""
    """Of the server, outside the repository."""
    flags: tuple = ()

    def check_out(self, helpdesk):
        helpdesk.state = self.state
        for name, text in self.files.items():
            Path(name).write_text(text)
        remote = {"kind": "openai-compat", "model": "m", "baseUrl": helpdesk.server.url}
        provider = {"name": "bot"} | ({} if "kind" in self.provider else remote) | self.provider
        defaults = {"systemPrompt": self.system, "prompt": self.prompt}
        top = {"judge": judge_at(helpdesk.server)} | self.top
        return write_suite([provider], self.cases, self.graders, defaults, **top)
