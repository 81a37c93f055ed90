"""Options that several commands take."""

import math
from pathlib import Path
from typing import Annotated

import typer

from promptopus.render.formats import FORMATS
from promptopus.report.types import Shard

_SELECTION, _CALLS, _GATE = "Selection", "Calls", "Gate"


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be a finite number")
    return value


def _reason(value: str | None) -> str | None:
    if value is not None and (not value.strip() or value.startswith("--")):
        raise typer.BadParameter("must give a reason")
    return value


def _known_format(name: str) -> str:
    if name not in FORMATS:
        raise typer.BadParameter(f"must be one of {', '.join(FORMATS)}")
    return name


def split_export(value: str) -> tuple[str, Path]:
    name, _, path = value.partition("=")
    if not path or name not in FORMATS:
        raise typer.BadParameter(
            f"must be FORMAT=PATH, with one of {', '.join(FORMATS)}", param_hint="--export"
        )
    return name, Path(path)


def parse_shard(value: str | None) -> Shard | None:
    if value is None:
        return None
    index, _, count = value.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 1000):
        raise typer.BadParameter(
            "must be I/N with I from 1 to N, such as 2/4", param_hint="--shard"
        )
    return {"index": int(index), "count": int(count)}


def comma_separated(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]


Out = Annotated[Path, typer.Option("--out", "-o", help="Where to write the JSON report.")]
Export = Annotated[
    list[str] | None,
    typer.Option(
        "--export",
        metavar="FORMAT=PATH",
        help=f"Also write one of {', '.join(FORMATS)}. Repeatable.",
    ),
]
Format = Annotated[
    str, typer.Option("--format", callback=_known_format, help=f"One of {', '.join(FORMATS)}.")
]
Config = Annotated[
    Path | None, typer.Option("--config", help="The plugin file, in place of looking for one.")
]
NoConfig = Annotated[bool, typer.Option("--no-config", help="Load no plugin file.")]
Providers = Annotated[
    list[str] | None,
    typer.Option(
        "--providers", "-p", metavar="A,B", help="Only these providers.", rich_help_panel=_SELECTION
    ),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(
        "--tag", help="Only cases with any of these tags. Repeatable.", rich_help_panel=_SELECTION
    ),
]
Cases = Annotated[
    list[str] | None,
    typer.Option(
        "--case", help="Only cases with this id or glob. Repeatable.", rich_help_panel=_SELECTION
    ),
]
ShardOption = Annotated[
    str | None,
    typer.Option(
        "--shard",
        metavar="I/N",
        help="Run one of N parts, for `merge`.",
        rich_help_panel=_SELECTION,
    ),
]
Concurrency = Annotated[
    int | None,
    typer.Option(
        "--max-concurrency",
        "-c",
        min=1,
        help="A hard cap on all calls in flight.",
        rich_help_panel=_CALLS,
    ),
]
Retries = Annotated[
    int,
    typer.Option(
        "--retries", "-r", min=0, help="Retries of a failed call.", rich_help_panel=_CALLS
    ),
]
NoCache = Annotated[
    bool,
    typer.Option("--no-cache", help="Neither read nor write the cache.", rich_help_panel=_CALLS),
]
CacheDir = Annotated[
    Path,
    typer.Option(
        "--cache-dir",
        envvar="PROMPTOPUS_CACHE_DIR",
        help="The cache's folder.",
        rich_help_panel=_CALLS,
    ),
]
MaxCost = Annotated[
    float | None,
    typer.Option(
        "--max-cost",
        metavar="USD",
        min=0,
        callback=_finite,
        help="Start no call once this is spent.",
        rich_help_panel=_CALLS,
    ),
]
DryRun = Annotated[
    bool,
    typer.Option(
        "--dry-run",
        help="Print calls, cache hits and estimated cost; send nothing.",
        rich_help_panel=_CALLS,
    ),
]
Baseline = Annotated[
    Path | None,
    typer.Option(
        "--baseline",
        metavar="REPORT",
        help="Fail on a confirmed regression from this report.",
        rich_help_panel=_GATE,
    ),
]
AsBaseline = Annotated[
    bool,
    typer.Option(
        "--as-baseline",
        help="Gate the run, and store a record of each case. With --baseline, carry that one on.",
        rich_help_panel=_GATE,
    ),
]
Accept = Annotated[
    str | None,
    typer.Option(
        "--accept",
        metavar="REASON",
        callback=_reason,
        help="Let a regression through, for this reason.",
        rich_help_panel=_GATE,
    ),
]
Gated = Annotated[
    bool,
    typer.Option(
        "--gate",
        help="Give the run a verdict, even with no rules or baseline.",
        rich_help_panel=_GATE,
    ),
]
MinPassRate = Annotated[
    float | None,
    typer.Option(
        "--min-pass-rate",
        min=0,
        max=1,
        callback=_finite,
        help="Fail if a lower share of a column's cases pass.",
        rich_help_panel=_GATE,
    ),
]
Repeat = Annotated[
    int | None,
    typer.Option(
        "--repeat",
        min=1,
        max=1000,
        help="Samples of each case in each column.",
        rich_help_panel=_GATE,
    ),
]
