"""What a run tells `on_event`, always on the thread that called it."""

from dataclasses import dataclass
from typing import Literal

from promptopus.report.types import RunResult

Stage = Literal["run", "regrade", "confirm", "spares"]


@dataclass(frozen=True, slots=True)
class RunEvent:
    type: Literal["start", "result", "retry", "warning"]
    stage: Stage = "run"
    total: int = 0
    """For `start`: how many results the stage will give."""
    result: RunResult | None = None
    message: str = ""
