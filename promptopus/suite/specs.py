"""A suite's providers and graders: checked, filled in and turned into specs."""

from collections.abc import Mapping
from typing import Any

from promptopus.core.spec import Spec
from promptopus.core.text import as_text
from promptopus.plugins.registry import Plugins, unknown_name
from promptopus.suite.document import Entry
from promptopus.suite.options import option_problems
from promptopus.suite.schema import SchemaCheck, definition, suite_schema
from promptopus.suite.templates import TemplateError, fill, fill_data

_TEMPLATED = ("value", "rubric", "values", "criteria", "name", "arguments", "calls")
_TEMPLATED_IN_PLUGINS = ("value", "rubric")


class SpecReader:
    def __init__(self, suite: Entry, check: SchemaCheck, plugins: Plugins | None) -> None:
        """With `plugins` of None, unknown names are left for the registries to judge."""
        self._blocks = set(suite.fields)
        self._folder = suite.document.folder
        self._check = check
        self._plugins = plugins
        self._graders: dict[str, Spec] = {}

    def provider(self, entry: Entry) -> Spec | None:
        valid, wrong = self._check.valid_part("provider", entry)
        if "kind" in valid.fields and self._is_built_in("provider", "kind", valid):
            wrong |= self._check.valid_part(f"provider.{valid.fields['kind']}", entry)[1]
        return None if wrong else Spec(entry.fields, entry.place(), self._folder)

    def helper(self, suite: Entry, block: str) -> Spec | None:
        """The `judge` or `embeddings` block, as the spec of a provider."""
        entry = suite.child(block)
        if block not in suite.fields or self._check.valid_part(block, entry)[1]:
            return None
        fields = {"name": block, **entry.fields, "kind": entry.fields["provider"]}
        del fields["provider"]
        return self.provider(Entry(fields, entry.document, entry.path))

    def grader(
        self, entry: Entry, values: Mapping[str, Any] | None, owner: str = ""
    ) -> Spec | None:
        """With `values` of None, a grader that holds a template is checked but not finished."""
        written = repr(entry.fields)
        if spec := self._graders.get(written):
            return spec
        before = len(self._check.issues)
        valid, _ = self._check.valid_part("grader", entry)
        if "type" not in valid.fields:
            return None
        built_in = self._is_built_in("grader", "type", valid)
        if built_in:
            self._check.valid_part(f"grader.{valid.fields['type']}", entry)
        templated = [
            key
            for key in (_TEMPLATED if built_in else _TEMPLATED_IN_PLUGINS)
            if "{{" in repr(entry.fields.get(key))
        ]
        fields = entry.fields
        if built_in:
            self._check_blocks(entry)
        if len(self._check.issues) > before or (templated and values is None):
            return None
        if templated and values is not None:
            fields = self._filled(entry, templated, values, built_in, owner)
        if built_in and len(self._check.issues) == before:
            self._check.issues += [
                entry.issue(message + owner, key) for key, message in option_problems(fields)
            ]
        if len(self._check.issues) > before:
            return None
        spec = Spec(fields, entry.place(), self._folder)
        if not templated:
            self._graders[written] = spec
        return spec

    def _filled(
        self, entry: Entry, keys: list[str], values: Mapping[str, Any], built_in: bool, owner: str
    ) -> dict[str, Any]:
        fields = dict(entry.fields)
        for key in keys:
            try:
                template = fields[key]
                if isinstance(template, str):
                    fields[key] = fill(template, values)
                elif key in ("values", "criteria"):
                    fields[key] = _flatten(fill_data(template, values))
                else:
                    fields[key] = fill_data(template, values)
            except TemplateError as error:
                self._check.issues.append(entry.issue(f"{error}{owner}", key))
                continue
            # An empty `contains` would pass every answer.
            filled = fields[key]
            is_empty = filled in ("", []) or (isinstance(filled, list) and "" in filled)
            if built_in and is_empty and fields["type"] != "equals" and key != "rubric":
                self._check.issues.append(entry.issue(f"is empty once filled in{owner}", key))
        return fields

    def _check_blocks(self, entry: Entry) -> None:
        grader = entry.fields["type"]
        needs = "embeddings" if entry.fields.get("method") == "embedding" else None
        needs = "judge" if grader.startswith("judge-") else needs
        if needs and needs not in self._blocks:
            message = f'{grader} needs the suite to have a top-level "{needs}" block'
            self._check.issues.append(entry.issue(message, "type"))

    def _is_built_in(self, noun: str, selector: str, entry: Entry) -> bool:
        name = entry.fields[selector]
        added = list(getattr(self._plugins, f"{noun}s", ()))
        if name in added:
            return False
        if definition(f"{noun}.{name}"):
            return True
        if self._plugins is not None:
            names = [key.partition(".") for key in suite_schema()["$defs"]]
            known = added + [rest for first, _, rest in names if first == noun and rest]
            message = unknown_name(noun, selector, name, known)
            self._check.issues.append(entry.issue(message, selector))
        return False


def _flatten(items: list[Any]) -> list[str]:
    """`values: ["{{keywords}}"]` with a list variable stands for the list's items."""
    return [as_text(one) for item in items for one in (item if isinstance(item, list) else [item])]
