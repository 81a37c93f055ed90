// The first view: the verdict, the comparison matrix and the charts.

const RANK_MARKS = { best: "▲", worst: "▼" };

function overviewView(model) {
  const { report, columns } = model;
  const breakdowns = h("div.stack", graderBreakdown(model), tagBreakdown(model));
  return [
    runTitle(model),
    verdictBanner(model, true),
    columns.length > 1
      ? [matrix(model), tradeOffs(report.providers), breakdowns]
      : h("div.pair", matrix(model), breakdowns),
  ];
}

function matrix(model) {
  const summaries = model.report.providers;
  const headings = summaries.map(({ providerName, model: name }) => [
    h("a", { href: linkTo("cases", { column: providerName }) }, providerName),
    name !== providerName && h("small", { title: name }, name.split("/").pop()),
  ]);
  const [headline, ...others] = shownMetrics(summaries).map((m) => metricRow(m, summaries));
  const rows = [headline, baselineRow(model), outcomesRow(model), others];
  const note = dotted(
    summaries.length > 1 && `${RANK_MARKS.best} best · ${RANK_MARKS.worst} worst`,
    summaries.some((s) => s.casePassRateInterval) && "Under cases passed is its 95% interval",
  );
  const title = summaries.length > 1 ? "Comparison" : "Results";
  return card(title, note, dataTable("matrix", title, ["Metric", ...headings], rows));
}

function metricRow(metric, summaries) {
  const places = rank(metric, summaries);
  const cells = summaries.map((summary, index) => {
    const place = places[index];
    const kind = metricValue(metric, summary) === null ? "unknown" : (place ?? "plain");
    const detail = metricDetail(metric, summary);
    const spoken = { role: "img", "aria-label": place, title: place };
    return h(
      `td.${kind}`,
      h("span.figure", metricText(metric, summary)),
      place && h("span.rank", spoken, RANK_MARKS[place]),
      detail && h("small", detail),
    );
  });
  return h("tr", { "data-metric": metric.key }, rowHeading(metric.label), cells);
}

function baselineRow({ report, columns }) {
  const isKnown = ({ pairedCases, before }) => pairedCases && "casePassRate" in before;
  const compared = report.gate?.columns.filter(isKnown) ?? [];
  const cell = (name) => {
    const before = compared.find((column) => column.providerName === name)?.before;
    return h(before ? "td" : "td.unknown", metricText(DEFINITIONS.metrics.casePassRate, before));
  };
  return compared.length > 0 && h("tr", rowHeading("On the baseline"), columns.map(cell));
}

/** The cases whose every sample passed, and what became of the rest. */
function outcomesRow({ rows, columns }) {
  const cells = columns.map((_, position) => {
    const counts = countBy(rows.map((row) => stateOf(row.cells[position].outcomes)));
    const states = Object.keys(STATES).filter((state) => counts.has(state));
    const share = (state) => h(`span.${state}`, { "--share": counts.get(state) });
    const count = (state) => {
      const title = `${STATES[state].label}: ${counts.get(state)}`;
      const attributes = { role: "img", "aria-label": title, title };
      return h("span", attributes, icon(state), formatValue(counts.get(state), "count"));
    };
    return h(
      "td",
      tallyText({ passed: counts.get("pass") ?? 0, total: rows.length }),
      h("div.shares", states.map(share)),
      h("small.counts", states.filter((state) => state !== "pass").map(count)),
    );
  });
  return h("tr", rowHeading("Cases by outcome"), cells);
}
