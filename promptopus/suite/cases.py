"""A case as written, combined with the defaults and variants, and filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from promptopus.core.errors import ConfigError, Place
from promptopus.core.files import read_text
from promptopus.core.messages import Message, Request
from promptopus.core.pieces import Text
from promptopus.core.spec import Spec
from promptopus.core.suites import Case
from promptopus.suite.document import Entry
from promptopus.suite.schema import SchemaCheck
from promptopus.suite.specs import SpecReader
from promptopus.suite.templates import (
    TemplateError,
    fill_data,
    fill_in_pieces,
    names_in,
    with_values,
)

_PROMPT_KEYS = ("prompt", "promptFile", "messages")
_SYSTEM_KEYS = ("systemPrompt", "systemPromptFile")


@dataclass(slots=True)
class _Template:
    text: str
    entry: Entry
    path: tuple[str | int, ...]


@dataclass(slots=True)
class _Wording:
    """The templates that a case, a variant or the defaults give."""

    system: _Template | None = None
    prompt: _Template | None = None
    history: list[tuple[str, _Template]] = field(default_factory=list)


class CaseReader:
    def __init__(self, suite: Entry, check: SchemaCheck, specs: SpecReader) -> None:
        self._check = check
        self._specs = specs
        self._files: dict[Path, str] = {}
        self.defaults, self._wrong_defaults = check.valid_part("defaults", suite.child("defaults"))
        self._wording = self._read_wording(self.defaults)
        self._default_graders = [
            (entry, specs.grader(entry, None)) for entry in self.defaults.children("graders")
        ]
        self._declarations: dict[int, list[dict[str, Any]]] = {}
        self.variants: dict[str, _Wording] = {}
        for entry in suite.children("variants"):
            variant, _ = check.valid_part("variant", entry)
            name = variant.fields.get("name", "")
            if name in self.variants:
                check.issues.append(entry.issue(f'duplicate variant name "{name}"', "name"))
            self.variants[name] = self._read_wording(variant)
        self.variants = self.variants or {"": _Wording()}

    def variables(self) -> set[str]:
        """The names that the defaults' and variants' templates use."""
        wordings = (self._wording, *self.variants.values())
        templates = [t.text for w in wordings for t in (w.system, w.prompt) if t]
        names = (name for text in (*templates, self.defaults.fields) for name in names_in(text))
        return set(names)

    def read(self, written: Entry) -> Case | None:
        entry, wrong = self._check.valid_part("case", written)
        if not isinstance(written.fields, dict):
            return None
        fields = entry.fields
        variables = fields.get("vars", {})
        values = with_values(
            variables, source=fields.get("source"), reference=fields.get("reference")
        )
        # With a wrong key, "unknown variable" and "no prompt" would only repeat that mistake.
        graders = self._graders(entry, None if wrong else values, bool(wrong))
        if wrong & {"vars", "source", "reference"}:
            return None
        own = self._read_wording(entry)
        requests = {
            name: self._request(entry, own, variant, values)
            for name, variant in self.variants.items()
        }
        if not (
            own.prompt or self._wording.prompt or all(v.prompt for v in self.variants.values())
        ):
            given = set(_PROMPT_KEYS) & {
                *written.fields,
                *self.defaults.fields,
                *self._wrong_defaults,
            }
            if not given:
                message = '"prompt" is required, here or in "defaults"'
                self._check.issues.append(entry.issue(message))
        return Case(
            id=fields.get("id", ""),
            requests=requests,
            description=fields.get("description"),
            vars=variables,
            reference=fields.get("reference"),
            source=fields.get("source"),
            graders=graders,
            tags=tuple(dict.fromkeys(fields.get("tags", ()))),
            critical=fields.get("critical", False),
            place=entry.place(),
        )

    def _graders(self, case: Entry, values: Mapping[str, Any] | None, wrong: bool) -> list[Spec]:
        own = case.children("graders") + case.children("extraGraders")
        inherited = [] if "graders" in case.fields else self._default_graders
        if not (own or inherited or wrong or "graders" in self._wrong_defaults):
            message = 'the case has no graders; add "graders" here or in "defaults"'
            self._check.issues.append(case.issue(message))
        for key in ("graders", "extraGraders"):
            if isinstance(case.fields.get("vars", {}).get(key), list):
                message = f'"{key}" is indented under "vars", where it checks nothing'
                self._check.issues.append(case.issue(message, "vars", key))
        specs = [spec or self._specs.grader(e, values, _owner(case)) for e, spec in inherited]
        specs += [self._specs.grader(entry, values) for entry in own]
        return [spec for spec in specs if spec]

    def _request(
        self, case: Entry, own: _Wording, variant: _Wording, values: Mapping[str, Any]
    ) -> Request:
        base = own if own.prompt else self._wording
        if variant.prompt is None:
            prompt = self._fill(base.prompt, values, case)
        else:
            quotes = base.prompt and "prompt" in names_in(variant.prompt.text)
            inner = self._fill(base.prompt, values, case) if quotes else None
            prompt = self._fill(variant.prompt, with_values(values, prompt=inner), case)
        history = [Message(role, (self._fill(t, values, case),)) for role, t in base.history]
        system = self._fill(variant.system or own.system or self._wording.system, values, case)
        defaults = self.defaults.fields
        request = Request(
            messages=(*history, Message("user", (prompt,))),
            system_prompt=system or None,
            temperature=defaults.get("temperature"),
            max_tokens=defaults.get("maxTokens"),
            vars=case.fields.get("vars", {}),
            response_schema=case.fields.get("responseSchema", defaults.get("responseSchema")),
            max_steps=defaults.get("maxSteps"),
        )
        self._add_tools(request, case, values)
        return request

    def _add_tools(self, request: Request, case: Entry, values: Mapping[str, Any]) -> None:
        tools = case.fields.get("tools", self.defaults.fields.get("tools", ()))
        results = {tool["name"]: tool["result"] for tool in tools if "result" in tool}
        for name, result in case.fields.get("toolResults", {}).items():
            results[name] = result
            if all(tool["name"] != name for tool in tools):
                self._check.issues.append(
                    case.issue(f'no tool is named "{name}"', "toolResults", name)
                )
        if tools:
            if id(tools) not in self._declarations:  # One list for all the cases that share them.
                declared = [{k: v for k, v in tool.items() if k != "result"} for tool in tools]
                self._declarations[id(tools)] = declared
            request.tools = self._declarations[id(tools)]
            try:
                request.tool_results = fill_data(results, values)
            except TemplateError as error:
                self._check.issues.append(case.issue(f"in a tool's result: {error}"))

    def _fill(self, template: _Template | None, values: Mapping[str, Any], case: Entry) -> Text:
        try:
            return fill_in_pieces(template.text, values) if template else ""
        except TemplateError as error:
            assert template
            owner = "" if template.entry is case else _owner(case)
            self._check.issues.append(template.entry.issue(f"{error}{owner}", *template.path))
            return ""

    def _read_wording(self, entry: Entry) -> _Wording:
        wording = _Wording(self._template(entry, _SYSTEM_KEYS), self._template(entry, _PROMPT_KEYS))
        turns = [
            (turn["role"], _Template(turn["content"], entry, ("messages", index, "content")))
            for index, turn in enumerate(entry.fields.get("messages", ()))
        ]
        if turns:
            if turns[0][0] == "system" and len(turns) > 1 and wording.system is None:
                wording.system = turns.pop(0)[1]
            if turns[-1][0] != "user" or any(role == "system" for role, _ in turns):
                message = "must end with a user turn, and have at most one system prompt, first"
                self._check.issues.append(entry.issue(message, "messages"))
            wording.prompt, wording.history = turns[-1][1], turns[:-1]
        return wording

    def _template(self, entry: Entry, keys: tuple[str, ...]) -> _Template | None:
        given = [key for key in keys if key in entry.fields]
        if len(given) > 1:
            message = f'"{given[0]}" and "{given[1]}" cannot both be set'
            self._check.issues.append(entry.issue(message, given[1]))
        if not given or given[0] == "messages":
            return None
        key, text = given[0], entry.fields[given[0]]
        if key.endswith("File"):
            text = self._read_file(entry.document.folder / text, entry.place(key))
        return _Template(text, entry, (key,))

    def _read_file(self, path: Path, place: Place) -> str:
        if path not in self._files:
            self._files[path] = ""
            try:
                # Editors add the last line end; it is not part of the prompt.
                self._files[path] = read_text(path).rstrip("\n")
                if not self._files[path].strip():
                    raise ConfigError(f"{path.name} is empty")
            except ConfigError as error:
                self._check.issues += ConfigError(str(error), place).issues
        return self._files[path]


def _owner(case: Entry) -> str:
    return f" (for the case at {case.place()})"
