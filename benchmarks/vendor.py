"""A loopback vendor, in a process of its own and light enough not to be what is measured."""

import asyncio
import json
import math
import random
import re
import ssl
import subprocess
import sys
import time
import urllib.request
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

# One reply that all three tools' judges can read.
VERDICT = '{"score": 0.9, "pass": true, "reasoning": "Fine.", "reason": "Fine."}\nGRADE: C'
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Behaviour:
    """Of one model."""

    latency_s: float = 0
    sigma: float = 0
    """Of a log-normal latency whose median is `latency_s`."""
    in_flight: int | None = None
    per_minute: int | None = None
    """A bucket that holds a second's worth."""
    one_slot: bool = False
    answer_bytes: int = 0


class _Model:
    def __init__(self, behaviour: Behaviour) -> None:
        self.behaviour = behaviour
        self.active = 0
        self.free_at = 0.0
        self.recent: deque[float] = deque()
        self.random = random.Random(1)

    def admit(self) -> float | None:
        """The delay of its answer, or None to refuse."""
        rules, now = self.behaviour, time.monotonic()
        if rules.in_flight and self.active >= rules.in_flight:
            return None
        if rules.per_minute:
            while self.recent and self.recent[0] < now - 1:
                self.recent.popleft()
            if len(self.recent) >= rules.per_minute / 60:
                return None
            self.recent.append(now)
        self.active += 1
        delay = rules.latency_s * math.exp(self.random.gauss(0, rules.sigma))
        if rules.one_slot:
            self.free_at = max(self.free_at, now) + delay
            return self.free_at - now
        return delay


class _Connection(asyncio.Protocol):
    def __init__(self, models: dict[str, _Model], counts: Counter[str]) -> None:
        self.models, self.counts, self.buffer = models, counts, b""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        head, mark, body = self.buffer.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not mark or (length and len(body) < int(length[1])):
            return
        self.buffer = b""
        if head.startswith(b"GET"):
            self.send(200, self.counts)
            self.counts.clear()
            return
        request = json.loads(body)
        model = self.models[request["model"]]
        if (delay := model.admit()) is None:
            self.counts["refused"] += 1
            self.send(429, {"error": {"message": "Slow down.", "type": "rate_limit_error"}})
        elif delay:
            asyncio.get_running_loop().call_later(delay, self.answer, model, request)
        else:
            self.answer(model, request)

    def answer(self, model: _Model, request: Any) -> None:
        model.active -= 1
        self.counts["served"] += 1
        name, prompt = request["model"], request["messages"][-1]["content"]
        # Answers differ by model and case, so that no two judge calls are alike.
        text = VERDICT if name == "judge" else f"The answer of {name} to: {prompt}"
        message = {"role": "assistant", "content": text.ljust(model.behaviour.answer_bytes, ".")}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 20, "completion_tokens": 15, "total_tokens": 35}
        about = {"id": "c", "object": "chat.completion", "created": 1, "model": name}
        self.send(200, about | {"choices": [choice], "usage": usage})

    def send(self, status: int, body: Any) -> None:
        data = json.dumps(body).encode()
        hint = "Retry-After: 1\r\n" if status == 429 else ""
        head = f"HTTP/1.1 {status} X\r\nContent-Type: application/json\r\n{hint}"
        self.transport.write(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)


@dataclass
class Vendor:
    url: str
    _plain_url: str

    def take_counts(self) -> Counter[str]:
        with urllib.request.urlopen(self._plain_url) as reply:
            return Counter(json.load(reply))


@contextmanager
def running_vendor(models: dict[str, Behaviour], certificate: Path | None) -> Iterator[Vendor]:
    settings = json.dumps({name: asdict(behaviour) for name, behaviour in models.items()})
    command = [sys.executable, __file__, settings, str(certificate or "")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            plain, secure = process.stdout.readline().split()
            url = f"https://127.0.0.1:{secure}" if certificate else f"http://127.0.0.1:{plain}"
            yield Vendor(f"{url}/v1", f"http://127.0.0.1:{plain}")
        finally:
            process.kill()


async def _serve(settings: str, certificate: str) -> None:
    models = {name: _Model(Behaviour(**fields)) for name, fields in json.loads(settings).items()}
    counts, tls = Counter[str](), None
    if certificate:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(certificate)
    servers = [
        await asyncio.get_running_loop().create_server(
            lambda: _Connection(models, counts), "127.0.0.1", 0, ssl=context, backlog=2048
        )
        for context in (None, tls)
    ]
    print(*(server.sockets[0].getsockname()[1] for server in servers), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
