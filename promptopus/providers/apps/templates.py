"""What the `http` and `command` kinds share: the values of their templates, and their replies."""

from collections.abc import Mapping
from typing import Any

from promptopus.core.contracts import GenerateResult
from promptopus.core.errors import ProviderError
from promptopus.core.messages import Request
from promptopus.core.spec import Spec
from promptopus.core.text import parse_json
from promptopus.providers.http.failures import excerpt
from promptopus.providers.results import text_of
from promptopus.suite.templates import with_values

_PATHS = ("answerPath", "contextPath", "toolCallsPath")


def template_values(request: Request) -> Mapping[str, Any]:
    return with_values(
        request.vars,
        prompt=str(request.prompt),
        systemPrompt=request.system_text or "",
        messages=[message.as_turn() for message in request.messages],
    )


def read_reply(spec: Spec, text: str) -> GenerateResult:
    if not any(path in spec for path in _PATHS):
        return GenerateResult(text)
    import jmespath

    try:
        data = parse_json(text)
    except ValueError:
        raise ProviderError(
            f"the reply is not JSON: {excerpt(text)}", kind="bad_response"
        ) from None
    answer, context, calls = (jmespath.search(spec[p], data) if p in spec else None for p in _PATHS)
    if "answerPath" not in spec:
        answer = text
    if answer is None and not calls:
        message = f"the reply has nothing at {spec['answerPath']}: {excerpt(text)}"
        raise ProviderError(message, kind="bad_response")
    if context is None and "contextPath" in spec:
        context = []  # Nothing was retrieved; the case's `source` must not stand in for it.
    return GenerateResult(
        "" if answer is None else text_of(answer), context=context, tool_calls=calls or ()
    )
