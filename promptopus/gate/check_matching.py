"""Which of a case's checks are the very ones that the baseline made, and which were edited."""

from collections.abc import Collection, Mapping, Sequence

from promptopus.core.samples import Cell, Score
from promptopus.core.secrets import redact
from promptopus.core.spec import Spec
from promptopus.core.text import canonical
from promptopus.gate.pairing import Grader, Pairing, is_same
from promptopus.suite.schema import grader_options

_MERGED, _COMPARED = 50, 2_000


class CheckMatcher:
    def __init__(self, pairing: Pairing, has_judge_drifted: bool) -> None:
        self.pairing = pairing
        self._is_same_judge = (
            not has_judge_drifted and pairing.base.judge_hash == pairing.head.judge_hash
        )
        self._identities: dict[int, list[bytes]] = {}

    def checks(self, cell: Cell) -> Mapping[str, Score]:
        """This run's, as one of its samples shows them. If none has any, the baseline's."""
        samples = [*self.pairing.after[cell], *self.pairing.records[cell]]
        return next((sample.scores for sample in samples if sample.scores), {})

    def kept(self, cell: Cell, checks: Mapping[str, Score]) -> dict[str, int]:
        """For each check that is unchanged, its place among the baseline's."""
        pairing = self.pairing
        old, new = pairing.base_cases[cell[0]], pairing.head_cases[cell[0]]
        if not (old.graders and new.graders):  # The original's reports have only the ids.
            stored = next((s.scores for s in pairing.records[cell] if s.scores), {})
            ids = [score.grader_id for score in stored.values()]
            wanted = {key: redact(score.grader_id) for key, score in checks.items()}
            return {key: ids.index(one) for key, one in wanted.items() if ids.count(one) == 1}
        if not is_same([old.reference, old.source], [new.reference, new.source]):
            return {}
        before, after = (self._identify(pairing.graders_of(case)) for case in (old, new))
        if before != after and not any(sample.scores for sample in pairing.after[cell]):
            return {}  # The keys are the baseline's, and in another order.
        return {
            key: before.index(identity)
            for (key, score), identity, spec in zip(
                checks.items(), after, new.graders, strict=False
            )
            if identity in before
            and self.has_same_code(spec, score)
            and self._sees_same_variables(cell[0], spec)
        }

    def old_forms(
        self, cell: Cell, kept: Collection[int], changed: Collection[str]
    ) -> dict[str, list[int]]:
        """For each changed check, the places of the old ones that it stands for: the most alike."""
        old = self.pairing.graders_of(self.pairing.base_cases[cell[0]])
        new = self.pairing.graders_of(self.pairing.head_cases[cell[0]])
        candidates = [
            (_likeness(old_spec, spec), place, key)
            for place, old_spec in enumerate(old)
            for key, spec in zip(self.checks(cell), new, strict=False)
            if place not in kept and key in changed
        ]
        forms: dict[str, list[int]] = {}
        paired = set()
        ranked = sorted(candidates, key=lambda one: -one[0])
        # One to one first. An old check that is left may have been merged into a new one.
        for may_share in (False, True):
            for likeness, place, key in ranked:
                if place not in paired and (likeness >= _MERGED if may_share else key not in forms):
                    forms.setdefault(key, []).append(place)
                    paired.add(place)
        return forms

    def label(self, cell: Cell, key: str) -> str:
        return self.checks(cell)[key].name or key.partition(":")[0]

    def has_same_code(self, spec: Spec, score: Score) -> bool:
        """Whether the plugin and the judge behind a check are the baseline's."""
        base, head, grader_type = self.pairing.base, self.pairing.head, str(spec.get("type"))
        code = head.plugin_graders.get(grader_type)
        uses_judge = code is not None or score.family == "judge"
        return code == base.plugin_graders.get(grader_type) and (
            self._is_same_judge or not uses_judge
        )

    def _sees_same_variables(self, case_id: str, spec: Spec) -> bool:
        """A built-in sees them only through its options, which are compared."""
        old, new = self.pairing.base_cases[case_id], self.pairing.head_cases[case_id]
        return spec.get("type") not in self.pairing.head.plugin_graders or is_same(
            old.vars, new.vars
        )

    def _identify(self, graders: Sequence[Grader]) -> list[bytes]:
        """As JSON, where `true` is not 1."""
        if id(graders) not in self._identities:
            self._identities[id(graders)] = [canonical(_without_label(spec)) for spec in graders]
        return self._identities[id(graders)]


def has_same_name(old: Mapping[str, object], new: Mapping[str, object]) -> bool:
    return "name" in old and old["name"] == new.get("name")


def _without_label(spec: Grader) -> list[tuple[str, object]]:
    is_label = grader_options(str(spec.get("type"))).name_is_label
    return sorted((key, value) for key, value in spec.items() if key != "name" or not is_label)


def _likeness(old: Grader, new: Grader) -> float:
    """Of their options' text, from 0 to 100; more for the same type, and most for the same name."""
    from rapidfuzz.fuzz import ratio

    texts = (
        " ".join(str(v) for k, v in one.items() if k != "type")[:_COMPARED] for one in (old, new)
    )
    return ratio(*texts) + 20 * (old.get("type") == new.get("type")) + 200 * has_same_name(old, new)
