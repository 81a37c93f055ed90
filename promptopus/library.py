"""The stages, joined. It prints nothing, never exits and discovers no files."""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from promptopus.core.contracts import ProviderLike
from promptopus.core.errors import ConfigError
from promptopus.core.samples import Run
from promptopus.core.spec import Spec
from promptopus.core.suites import EvalSuite, Plugins
from promptopus.gate.latency import with_fresh_latency
from promptopus.gate.options import GateOptions, has_gate
from promptopus.graders import check_built_in
from promptopus.report.build import empty_run, report_of, with_gate, with_spares
from promptopus.report.records import result_record
from promptopus.report.restore import restore_run
from promptopus.report.shards import add_spend, share_of
from promptopus.report.shared import unpacked
from promptopus.report.storage import read_report
from promptopus.report.summary import summarize_columns
from promptopus.report.types import GateResult, Report, Shard
from promptopus.runner.options import RunEvent, RunOptions
from promptopus.runner.sampler import Runner
from promptopus.suite.load import SuiteConfig, load_file, parse_text, resolve_data


def load_suite(path: str | Path, plugins: Plugins | None = None) -> EvalSuite:
    """With `plugins`, a name that neither they nor a built-in provide is reported here."""
    return load_file(path, plugins, check_built_in)


def parse_suite_config(
    text: str, file: str | None = None, plugins: Plugins | None = None
) -> SuiteConfig:
    """Parse and check a suite. Its paths are relative to `file`, or to the working directory."""
    return parse_text(text, file, plugins, check_built_in)


def resolve_suite(config: Mapping[str, Any], plugins: Plugins | None = None) -> EvalSuite:
    """Apply the defaults and fill in the templates of a parsed suite, or of a plain dictionary."""
    return resolve_data(config, plugins, check_built_in)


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
    accept: str | None = None,
) -> Report:
    """Run every case in every column, and gate the run if the suite has rules or a baseline.

    Raises ConfigError, before any call, for every mistake that can be found without one.
    """
    options = RunOptions(
        *(providers, create_provider, create_grader, concurrency, retries, on_event, cache_dir),
        *(max_cost_usd, stop or threading.Event()),
    )
    base = read_report(baseline) if isinstance(baseline, str | Path) else baseline
    return evaluate(suite, options, base, GateOptions(as_baseline, accept), shard)


def evaluate(
    suite: EvalSuite,
    options: RunOptions,
    baseline: Report | None = None,
    gating: GateOptions | None = None,
    shard: Shard | None = None,
) -> Report:
    started, gating = options.clock.now(), gating or GateOptions()
    if shard and (baseline or not 1 <= shard["index"] <= shard["count"]):
        raise ConfigError(
            "a shard is I of N, from 1 to N, and takes no baseline: the merged run is gated"
        )
    base = _whole_run(baseline) if baseline else None
    runner, gate = Runner(suite, options), None
    run = _unanswered_run(suite, runner, shard)
    is_gated = bool(base or gating.as_baseline or has_gate(run))
    with runner:
        run.samples = runner.draw(runner.plan.samples(run.cases))
        if is_gated:
            run.samples = with_fresh_latency(run.samples, runner)
        run.partial = runner.stopped_early()
        if shard and gating.as_baseline:
            from promptopus.gate.record import first_record

            run.spares = runner.room.admitted_spares(first_record(run, runner))
            run.partial = runner.stopped_early()
        elif is_gated and not shard:
            gate = _gate_live(run, base, runner, gating)
    report = report_of(suite, run, gate)
    if shard:
        report["meta"]["shard"] = shard
    report["meta"]["spend"] = runner.ledger.spend()
    report["meta"]["durationMs"] = round((options.clock.now() - started) * 1000)
    return report


def gate_merged(
    report: Report,
    suite: EvalSuite,
    options: RunOptions,
    baseline: Report | None,
    gating: GateOptions,
) -> Report:
    """Gate merged shards as the unsharded run would have been, fresh samples included."""
    base, runner = _whole_run(baseline) if baseline else None, Runner(suite, options)
    run = _unanswered_run(suite, runner, None)
    if report_of(suite, run)["meta"]["suiteHash"] != report["meta"].get("suiteHash"):
        raise ConfigError("the shards were run with another suite, or with other options")
    stored, columns = restore_run(report), {column.name: column for column in run.columns}
    cases = {case.id: case for case in run.cases}
    # Fresh samples are asked as the suite says, not as the report, which is redacted.
    for sample in (*stored.samples, *stored.spares):
        sample.case, sample.column = cases[sample.case.id], columns[sample.column.name]
        sample.request = sample.case.requests[sample.column.variant]
    run.samples, run.spares, run.partial = stored.samples, stored.spares, stored.partial
    with runner:
        gate = _gate_live(run, base, runner, gating)
    merged = unpacked(report).copy()
    merged["meta"] = meta = merged["meta"].copy()
    meta["spend"] = add_spend([meta["spend"], runner.ledger.spend()])
    if run.partial:
        meta["partial"] = run.partial
    if run.samples != stored.samples:  # Some were asked again.
        merged["results"] = list(map(result_record, run.samples))
        merged["providers"] = summarize_columns(run.columns, run.samples)
    return with_gate(with_spares(merged, run.spares), gate)


def gate_stored(report: Report) -> Report:
    """With the verdict of its own hard rules, if it has any."""
    run = _whole_run(report)
    return _gate_offline(report, run, None, None) if has_gate(run) else report


def compare_reports(base: Report | None, head: Report, accept: str | None = None) -> Report:
    """`head` with a verdict from stored results alone. Suspects stay unconfirmed."""
    baseline = _whole_run(base) if base else None
    return _gate_offline(head, _whole_run(head), baseline, accept)


def _gate_offline(report: Report, run: Run, base: Run | None, accept: str | None) -> Report:
    from promptopus.gate.verdict import gate_run

    return with_gate(unpacked(report), gate_run(run, base, None, GateOptions(accept=accept)).gate)


def _unanswered_run(suite: EvalSuite, runner: Runner, shard: Shard | None) -> Run:
    run = empty_run(suite, runner.plan.columns)
    run.cases = share_of(suite.cases, shard) if shard else suite.cases
    run.plugin_graders = runner.plan.plugin_graders
    runner.room.reserve(run.cases, {column.name: run.repeat for column in run.columns})
    return run


def _gate_live(run: Run, base: Run | None, runner: Runner, gating: GateOptions) -> GateResult:
    # A plain run does not pay for these imports.
    from promptopus.gate.freshness import without_stale_answers
    from promptopus.gate.verdict import gate_run

    if base and gating.as_baseline and not run.why_not_evaluated():
        run.samples = without_stale_answers(run, base, runner)
    gate, spares = gate_run(run, base, runner, gating)
    run.partial = runner.stopped_early() or run.partial
    gate["baselineAnswers"] = list(filter(runner.room.admit_old_answer, gate["baselineAnswers"]))
    if gating.as_baseline:
        run.spares = runner.room.admitted_spares(spares)
    return gate


def _whole_run(report: Report) -> Run:
    if shard := report["meta"].get("shard"):
        raise ConfigError(
            f"shard {shard['index']}/{shard['count']} is only part of a run; merge the shards first"
        )
    return restore_run(report)
