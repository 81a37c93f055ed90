// Several runs over time: cases passed, cost and latency, marking where the suite changed.

const SERIES_COLOURS = 10;
const SERIES_DASHES = ["none", "6 3", "2 3"];
const HISTORY_ROWS = 20;

function historyView(model, params) {
  const suites = unique(model.runs.map((run) => run.suiteName));
  const suite = suites.includes(params.suite) ? params.suite : model.runs.at(-1).suiteName;
  const runs = model.runs
    .filter((run) => run.suiteName === suite)
    .map((run, index, all) => ({
      ...run,
      suiteChanged: index > 0 && run.fingerprint !== all[index - 1].fingerprint,
    }));
  const names = unique(runs.flatMap((run) => run.providers.map((s) => s.providerName)));
  const series = names.map((name, index) => ({
    name,
    summaries: runs.map((run) => run.providers.find((summary) => summary.providerName === name)),
    style: {
      "--series": `var(--series-${index % SERIES_COLOURS})`,
      "stroke-dasharray": SERIES_DASHES[index % SERIES_DASHES.length],
    },
  }));
  const { casePassRate, cost, p50 } = DEFINITIONS.metrics;
  const choose = (name) => location.assign(linkTo("history", { suite: name }));
  const span = unique([runs[0], runs.at(-1)].map((run) => formatTime(run.time * 1000)));
  return [
    h(
      "div.row",
      h("div.title", h("h1", suite), h("p", dotted(plural(runs.length, "run"), span.join(" to ")))),
      suites.length > 1 && dropdown("Suite", suites.map((name) => [name, name]), suite, choose),
    ),
    trendCard(casePassRate, runs, series),
    h("div.pair", trendCard(cost, runs, series), trendCard(p50, runs, series)),
    runsCard(runs, series),
  ];
}

function trendCard(metric, runs, series) {
  const lines = series.map((one) => ({
    ...one,
    values: one.summaries.map((summary) => metricValue(metric, summary)),
  }));
  const known = lines.flatMap((line) => line.values).filter((value) => value !== null);
  if (!known.length) return card(metric.label, null, h("p.caption", "Unknown in every run."));
  const yAxis = axisFor(known, metric.unit);
  const draw = (width, height) => {
    const area = plotArea(width, height, runAxis(runs), yAxis);
    const trends = lines.map((line) => trendLine(line, metric, runs, area));
    return [area.grid, suiteChangeMarks(runs, area), trends];
  };
  const plot = chart(`${metric.label} over time`, 250, draw);
  return card(metric.label, yAxis.isLogarithmic && "Log scale", plot, trendLegend(lines, runs));
}

function trendLegend(lines, runs) {
  const entry = (mark, label) => h("li", svg("svg.swatch", { viewBox: "0 0 22 12" }, mark), label);
  const lineEntry = ({ name, style, values }) => {
    const label = values.some((value) => value !== null) ? name : `${name} (unknown)`;
    return entry(svg("path.trend", { d: "M0 6h22", ...style }), label);
  };
  const changeEntry = entry(svg("path.suite-change", { d: "M16 0v12" }), "Suite changed");
  return h("ul.legend", lines.map(lineEntry), runs.some((run) => run.suiteChanged) && changeEntry);
}

/** Runs are evenly spaced: they come in bursts, which a true time axis would pile up. */
function runAxis(runs) {
  const isOneDay = runs.at(-1).time - runs[0].time < 24 * 60 * 60;
  const style = isOneDay ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  return {
    ticks: runs.map((_, index) => index),
    text: (index) => formatTime(runs[index].time * 1000, style),
    share: (index) => (runs.length > 1 ? index / (runs.length - 1) : 0.5),
  };
}

function suiteChangeMarks(runs, { x, bounds }) {
  const mark = (index) => {
    const d = `M${x(index - 0.5)} ${CHART_MARGIN.top / 2}V${bounds.bottom}`;
    const tip = svg("title", `The suite changed before ${runs[index].file}`);
    return svg("path.suite-change", { d }, tip);
  };
  return runs.map((run, index) => run.suiteChanged && mark(index));
}

/** An unknown figure leaves a gap in the line. */
function trendLine({ name, values, style }, metric, runs, { x, y }) {
  const step = (value, index) => {
    const continues = index > 0 && values[index - 1] !== null;
    return value === null ? "" : `${continues ? "L" : "M"}${x(index)} ${y(value)}`;
  };
  const dot = (value, index) => {
    const tip = svg("title", dotted(name, formatValue(value, metric.unit), runs[index].file));
    const r = runs.length > 40 ? 2 : 3.5;
    return value !== null && svg("circle.dot", { cx: x(index), cy: y(value), r }, tip);
  };
  return svg("g", style, svg("path.trend", { d: values.map(step).join("") }), values.map(dot));
}

function runsCard(runs, series) {
  const { casePassRate } = DEFINITIONS.metrics;
  const row = (index) => {
    const { time, file, meta, headline: verdict, suiteChanged } = runs[index];
    const isPart = meta.filtered || meta.shard;
    const about = dotted(file, meta.commit?.slice(0, 7), isPart && "part of the suite");
    return h(
      "tr",
      rowHeading(formatTime(time * 1000), h("small", about)),
      h("td", verdict, suiteChanged && h("span.flag.not-run", "Suite changed")),
      series.map(({ summaries }) => h("td", metricText(casePassRate, summaries[index]))),
    );
  };
  const headings = ["Run", "Verdict", ...series.map(({ name }) => name)];
  const table = dataTable("listing", "Runs", headings, []);
  const newestFirst = runs.map((_, index) => index).reverse();
  const more = showMore(table.querySelector("tbody"), newestFirst, row, HISTORY_ROWS);
  return card("Runs", "Cases passed, newest first", table, more);
}
