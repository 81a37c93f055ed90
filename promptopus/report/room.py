"""Keeps a run from growing into a report that could not be read again."""

import threading
from collections.abc import Mapping, Sequence

from promptopus.core.errors import ConfigError, Place
from promptopus.core.files import MIB
from promptopus.core.samples import Sample
from promptopus.core.size import MAX_REPORT_BYTES, SAMPLE_BYTES, SizeMeter
from promptopus.core.suites import Case, EvalSuite
from promptopus.report.types import BaselineAnswer

FULL = f"the report reached its limit of {MAX_REPORT_BYTES // MIB} MiB"
_FILLED = 15 / 16  # The rest is for the summaries and the gate.


class ReportRoom:
    def __init__(self, suite: EvalSuite) -> None:
        self._place = Place(suite.file)
        self._left = MAX_REPORT_BYTES * _FILLED - suite.stored_bytes
        self._meter = SizeMeter()
        self._lock = threading.Lock()

    def reserve(self, cases: Sequence[Case], counts: Mapping[str, int]) -> None:
        """Before any call. `counts` gives each column's samples of a case, by its name."""
        ids = sum(len(case.id) for case in cases)
        for name, count in counts.items():
            self._left -= count * (len(cases) * (SAMPLE_BYTES + len(name)) + ids)
        if self._left < 0:
            samples = len(cases) * sum(counts.values())
            raise ConfigError(
                f"{samples:,} samples would pass the limit of {MAX_REPORT_BYTES // MIB} MiB for a "
                "report; run fewer cases or columns, or lower `repeat`",
                self._place,
            )

    def admit(self, sample: Sample) -> bool:
        with self._lock:
            self._left -= self._meter.sample(sample)
            return self._left >= 0

    def admitted_spares(self, spares: Sequence[Sample]) -> list[Sample]:
        """Where not all fit, each case keeps its newest."""
        admitted = []
        for sample in sorted(spares, key=lambda sample: sample.number or 0):
            self._left -= SAMPLE_BYTES + len(sample.case.id) + len(sample.column.name)
            if not self.admit(sample):
                break
            admitted.append(sample)
        return admitted

    def admit_old_answer(self, answer: BaselineAnswer) -> bool:
        self._left -= self._meter.measure(answer)
        return self._left >= 0
