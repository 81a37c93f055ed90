from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast

import typer

from promptopus.calls.cache import DEFAULT_FOLDER
from promptopus.cli import options as opt
from promptopus.cli.project import open_project
from promptopus.cli.running import Outputs, run_and_exit
from promptopus.core.suites import EvalSuite
from promptopus.gate.options import GateOptions
from promptopus.library import gate_merged, gate_stored
from promptopus.report.shards import merge_reports
from promptopus.report.storage import read_report
from promptopus.report.types import Report


def merge(
    shards: Annotated[list[Path], typer.Argument(metavar="SHARD...", help="Every shard's report.")],
    out: opt.Out = Path("results.json"),
    export: opt.Export = None,
    baseline: opt.Baseline = None,
    as_baseline: opt.AsBaseline = False,
    accept: opt.Accept = None,
    suite_file: Annotated[
        Path | None,
        typer.Option("--suite", help="The shards' suite, from which to draw fresh samples."),
    ] = None,
    config: opt.Config = None,
    no_config: opt.NoConfig = False,
    max_concurrency: opt.Concurrency = None,
    retries: opt.Retries = 2,
    no_cache: opt.NoCache = False,
    cache_dir: opt.CacheDir = DEFAULT_FOLDER,
    max_cost: opt.MaxCost = None,
) -> None:
    """Join the reports of `run --shard` into one, and gate it."""
    if baseline and not suite_file:
        raise typer.BadParameter(
            "needs --suite; `compare` works without one", param_hint="--baseline"
        )
    if as_baseline and not suite_file:
        raise typer.BadParameter("needs --suite", param_hint="--as-baseline")
    outputs = Outputs(out, export)
    merged = merge_reports([read_report(path) for path in shards], [str(path) for path in shards])
    outputs.check(*shards, baseline, suite_file)
    if not (suite_file and (baseline or as_baseline or _has_latency_rule(merged))):
        raise typer.Exit(outputs.write(gate_stored(merged)))
    base, gating = read_report(baseline) if baseline else None, GateOptions(as_baseline, accept)
    project = open_project(suite_file, config, no_config)
    options = replace(
        project.run_options(),
        concurrency=max_concurrency,
        retries=retries,
        cache_dir=None if no_cache else cache_dir,
        max_cost_usd=max_cost,
    )
    suite = _as_run(project.suite, merged)
    run_and_exit(options, outputs, lambda: gate_merged(merged, suite, options, base, gating))


def _has_latency_rule(report: Report) -> bool:
    """It measures again before it fails, which takes the suite."""
    rules = report.get("gateRules", {})
    return any("maxP95Ms" in limits for limits in (rules, *rules.get("providers", {}).values()))


def _as_run(suite: EvalSuite, report: Report) -> EvalSuite:
    """The suite with the selection and options that the shards were given."""
    meta = report["meta"]
    suite = replace(suite, repeat=meta.get("repeat", 1), gate=report.get("gateRules"))
    if meta.get("filtered"):
        ids, names = {c["id"] for c in report["cases"]}, {c["provider"] for c in report["columns"]}
        suite.filtered, suite.all_cases = True, suite.cases
        suite.selection = cast(dict[str, list[str]], meta.get("selection", {}))
        suite.cases = [case for case in suite.cases if case.id in ids]
        suite.providers = [spec for spec in suite.providers if spec["name"] in names]
    return suite
