from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from promptopus.calls.cache import DEFAULT_FOLDER
from promptopus.cli import options as opt
from promptopus.cli.estimate import print_estimate
from promptopus.cli.project import current_commit, open_project
from promptopus.cli.running import Outputs, run_and_exit
from promptopus.gate.options import GateOptions
from promptopus.library import evaluate
from promptopus.report.storage import read_report
from promptopus.report.types import Report
from promptopus.suite.selection import select


def run(
    suite_file: Annotated[Path, typer.Argument(metavar="SUITE", help="The suite's YAML file.")],
    out: opt.Out = Path("results.json"),
    export: opt.Export = None,
    config: opt.Config = None,
    no_config: opt.NoConfig = False,
    providers: opt.Providers = None,
    tag: opt.Tags = None,
    case: opt.Cases = None,
    shard: opt.ShardOption = None,
    max_concurrency: opt.Concurrency = None,
    retries: opt.Retries = 2,
    no_cache: opt.NoCache = False,
    cache_dir: opt.CacheDir = DEFAULT_FOLDER,
    max_cost: opt.MaxCost = None,
    dry_run: opt.DryRun = False,
    baseline: opt.Baseline = None,
    as_baseline: opt.AsBaseline = False,
    accept: opt.Accept = None,
    gate: opt.Gated = False,
    min_pass_rate: opt.MinPassRate = None,
    repeat: opt.Repeat = None,
) -> None:
    """Run a suite, print the summary and write the report."""
    part, outputs = opt.parse_shard(shard), Outputs(out, export)
    project = open_project(suite_file, config, no_config)
    suite = select(
        project.suite,
        providers=opt.comma_separated(providers),
        tags=opt.comma_separated(tag),
        cases=case or (),
    )
    suite = replace(suite, repeat=repeat or suite.repeat)
    if gate or as_baseline or min_pass_rate is not None:
        given = {} if min_pass_rate is None else {"minPassRate": min_pass_rate}
        suite.gate = {**(suite.gate or {}), **given}
    options = replace(
        project.run_options(),
        concurrency=max_concurrency,
        retries=retries,
        cache_dir=None if no_cache else cache_dir,
        max_cost_usd=max_cost,
    )
    base, gating = read_report(baseline) if baseline else None, GateOptions(as_baseline, accept)
    if dry_run:
        print_estimate(suite, options, base, gating, part)
        return
    datasets = {case.place.file for case in project.suite.cases}
    outputs.check(suite_file, baseline, config, *map(Path, filter(None, datasets)))
    commit = current_commit(suite_file.parent)

    def evaluate_at_commit() -> Report:
        report = evaluate(suite, options, base, gating, part)
        if commit:
            report["meta"]["commit"] = commit
        return report

    run_and_exit(options, outputs, evaluate_at_commit)
