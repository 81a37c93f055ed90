"""Time the dashboard on reports of 10,000 cells, in Chromium: `python -m benchmarks.dashboard`."""

import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser
from tabulate import tabulate

from promptopus import GenerateOptions, GenerateResult, Provider, Report, resolve_suite, run_suite
from promptopus.library import compare_reports
from promptopus.render import dashboard
from tests.support.chromium import CHROMIUM, NO_CHROMIUM, chromium

_SHAPES = ((1000, 10), (10_000, 1))
_LOADS = 5
_USABLE_MS, _FILTER_MS = 1000, 100
# A new window keeps a core busy for a while, whatever it is going to show.
_WINDOW_START_MS = 1500
_ANSWER_WORDS = 80
_WORDS = [f"word{number}" for number in range(500)]

# A task queued from an animation frame runs once that frame has been laid out and painted.
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_SINCE_NAVIGATION = f"""async (selector) => {{
    while (!document.querySelector(selector)) await new Promise((done) => setTimeout(done, 5));
    // Rasterising the first frame holds back the next ones, and belongs to opening the page.
    for (let frame = 0; frame < 3; frame++) await {_PAINTED};
    return performance.now();
}}"""
_TIME_ACTION = f"""async ([selector, event, value]) => {{
    const control = document.querySelector(selector);
    const started = performance.now();
    if (event === "click") control.click();
    else Object.assign(control, {{ value }}).dispatchEvent(new Event(event));
    await {_PAINTED};
    return performance.now() - started;
}}"""
# A control, its event, the value that sets the filter, and the control that clears it.
_FILTERS = {
    "Failed": (".chip[value=failed]", "click", "", ".chip[value='']"),
    "Regressed": (".chip[value=regressed]", "click", "", ".chip[value='']"),
    "Tag": ("[aria-label=Tag]", "change", "tag-3", None),
    "Grader": ("[aria-label=Grader]", "change", "contains(…)", None),
    "Search, many hits": ("#search", "input", "word12 word7", None),
    "Search, no hit": ("#search", "input", "words", None),
}


def main() -> None:
    if not CHROMIUM:
        sys.exit(NO_CHROMIUM)
    rows = []
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        for cases, columns in _SHAPES:
            file = Path(scratch, "report.html")
            report = compare_reports(_run(cases, columns, 0), _run(cases, columns, 1))
            file.write_text(dashboard.render(report), encoding="utf-8")
            shape = f"{cases:,} × {columns}, {file.stat().st_size / 2**20:.0f} MiB"
            times: dict[tuple[str, int], list[float]] = defaultdict(list)
            for _ in range(_LOADS):
                for step, target, ms in _measure(browser, file):
                    times[step, target].append(ms)
            for (step, target), all_ms in times.items():
                verdict = f"{target:,} ms: {'met' if median(all_ms) <= target else 'MISSED'}"
                rows.append([shape, step, f"{median(all_ms):.0f}", f"{max(all_ms):.0f}", verdict])
    headers = ("Cases × columns", "Step", "Median ms", "Slowest ms", "Target")
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


def _run(cases: int, columns: int, revision: int) -> Report:
    """Five checks a cell. One answer in ten differs between revisions, and may then fail."""

    def provider(name: str) -> Provider:
        def generate(prompt: str, opts: GenerateOptions) -> GenerateResult:
            rng = random.Random(name + prompt)
            words = [prompt, *rng.choices(_WORDS, k=_ANSWER_WORDS)]
            if rng.random() < 0.1 * (1 + revision):
                words[rng.randrange(2)] = "perhaps"
            ms, usd = rng.uniform(200, 2100), rng.uniform(1e-4, 1e-3)
            return GenerateResult(" ".join(words), latency_ms=ms, cost_usd=usd)

        return Provider(name=name, model=name, generate=generate)

    names = [f"model-{number}" for number in range(columns)]
    graders = [
        {"type": "non-empty"},
        {"type": "max-length", "chars": 900},
        {"type": "regex", "pattern": "\\d$"},
        {"type": "contains", "value": "question {{number}}"},
        {"type": "latency-budget", "maxMs": 2000},
    ]
    suite = {
        "name": "Benchmark",
        "providers": [{"name": name, "kind": "mock"} for name in names],
        "defaults": {"prompt": "Answer question {{number}}", "graders": graders},
        "cases": [
            {"id": f"case-{number}", "vars": {"number": number}, "tags": [f"tag-{number % 8}"]}
            for number in range(cases)
        ],
    }
    return run_suite(resolve_suite(suite), providers=list(map(provider, names)))


def _measure(browser: Browser, file: Path) -> Iterator[tuple[str, int, float]]:
    """Every load is in a new browser context, and every filter is timed on its first use."""
    for view, proof in (("overview", ".matrix"), ("gate", ".changes"), ("cases", ".grid")):
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            page = context.new_page()
            page.wait_for_timeout(_WINDOW_START_MS)
            page.goto(f"{file.as_uri()}#/{view}")
            yield f"Open {view}", _USABLE_MS, page.evaluate(_SINCE_NAVIGATION, proof)
            if view != "cases":
                continue
            for name, (control, event, value, clear) in _FILTERS.items():
                yield name, _FILTER_MS, page.evaluate(_TIME_ACTION, [control, event, value])
                if page.url.endswith("#/cases"):
                    sys.exit(f"The filter {name} did nothing.")
                cleared_ms = page.evaluate(_TIME_ACTION, [clear or control, event, ""])
                yield "Clear a filter", _FILTER_MS, cleared_ms


if __name__ == "__main__":
    main()
