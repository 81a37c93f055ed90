"""A whole run, from code: it prints nothing, never exits and discovers no files."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from promptopus.core.contracts import EvalSuite, ProviderLike
from promptopus.core.errors import ConfigError
from promptopus.core.spec import Spec
from promptopus.gate.evidence import draw_spares
from promptopus.gate.verdict import has_gate, judge_report, refuse_shard
from promptopus.report.build import build_report, tally_up
from promptopus.report.outcome import why_not_evaluated
from promptopus.report.shards import add_spend, share_of
from promptopus.report.storage import read_report
from promptopus.report.types import Report, Shard
from promptopus.runner.events import RunEvent
from promptopus.runner.prepare import RunOptions
from promptopus.runner.sampler import Session


def run_suite(
    suite: EvalSuite,
    *,
    providers: Sequence[ProviderLike] | None = None,
    create_provider: Callable[[Spec], ProviderLike] | None = None,
    create_grader: Callable[..., Any] | None = None,
    concurrency: int | None = None,
    retries: int = 2,
    on_event: Callable[[RunEvent], None] | None = None,
    cache_dir: str | Path | None = None,
    max_cost_usd: float | None = None,
    stop: threading.Event | None = None,
    baseline: Report | str | Path | None = None,
    as_baseline: bool = False,
    shard: Shard | None = None,
) -> Report:
    """Run every case in every column, and gate the run if the suite has rules or a baseline.

    Raises ConfigError, before any call, for every mistake that can be found without one.
    """
    options = RunOptions(
        *(providers, create_provider, create_grader, concurrency, retries, on_event, cache_dir),
        *(max_cost_usd, stop or threading.Event()),
    )
    base = read_report(baseline) if isinstance(baseline, str | Path) else baseline
    return evaluate(suite, options, base, as_baseline, shard)


def evaluate(
    suite: EvalSuite,
    options: RunOptions,
    baseline: Report | None = None,
    as_baseline: bool = False,
    shard: Shard | None = None,
) -> Report:
    started = time.monotonic()
    if baseline:
        refuse_shard(baseline)
    if shard and (baseline or not 1 <= shard["index"] <= shard["count"]):
        raise ConfigError(
            "a shard is I of N, from 1 to N, and takes no baseline: the merged run is gated"
        )
    with Session(suite, options) as session:
        results = session.execute(
            session.jobs(share_of(suite.cases, shard) if shard else suite.cases)
        )
        report = build_report(suite, results, [column for column, _ in session.columns])
        if plugin_graders := session.cast.plugin_graders():
            report["pluginGraders"] = plugin_graders
        if shard:
            report["meta"]["shard"] = shard
            report["cases"] = list(share_of(report["cases"], shard))
            tally_up(report)
        _note_early_stop(report, session)
        if (
            as_baseline
            and not why_not_evaluated(report)
            and (spares := draw_spares(session, report))
        ):
            report["spares"] = spares
            tally_up(report)
            _note_early_stop(report, session)
        if not shard and (baseline or as_baseline or has_gate(report)):
            report["gate"] = judge_report(report, baseline, session)
    report["meta"]["spend"] = session.ledger.spend()
    report["meta"]["durationMs"] = round((time.monotonic() - started) * 1000)
    return report


def gate_merged(report: Report, suite: EvalSuite, options: RunOptions, baseline: Report) -> Report:
    """Gate merged shards as the unsharded run would have been, confirmation included."""
    refuse_shard(baseline)
    with Session(suite, options) as session:
        expected = build_report(suite, [], [column for column, _ in session.columns])
        if expected["meta"]["suiteHash"] != report["meta"].get("suiteHash"):
            raise ConfigError("the shards were run with another suite, or with other options")
        report["gate"] = judge_report(report, baseline, session)
    report["meta"]["spend"] = add_spend([report["meta"]["spend"], session.ledger.spend()])
    return report


def compare_reports(base: Report | None, head: Report) -> Report:
    """`head` with a verdict from stored results alone. Suspects stay unconfirmed."""
    for report in filter(None, (base, head)):
        refuse_shard(report)
    return {**head, "gate": judge_report(head, base, None)}


def _note_early_stop(report: Report, session: Session) -> None:
    if reason := session.stopped_early():
        report["meta"]["partial"] = reason
