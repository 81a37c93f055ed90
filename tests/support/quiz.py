"""A suite, and a model that answers it correctly unless the system prompt says to forget."""

from tests.support.server import chat
from tests.support.suites import compat, write_suite

CAPITALS = {"france": "Paris", "japan": "Tokyo", "peru": "Lima", "kenya": "Nairobi"}


def knows_capitals(request):
    forgotten = request.prompt in (request.system or "")
    return chat("I forget." if forgotten else f"It is {CAPITALS[request.prompt]}.")


def write_quiz(server, system="Be brief.", countries=CAPITALS, provider=None, **fields):
    cases = [
        {"id": name, "prompt": name, "graders": [{"type": "contains", "value": CAPITALS[name]}]}
        for name in countries
    ]
    providers = [compat(server, **(provider or {}))]
    return write_suite(providers, cases, defaults={"systemPrompt": system}, **fields)
