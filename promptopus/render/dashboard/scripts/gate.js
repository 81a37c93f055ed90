// The gate's view: the verdict, what it rests on, and each answer that changed.

const CHANGES_STEP = 20;
const FINDINGS_STEP = 8;
const RULE_STATES = { failed: "fail", unknown: "error", passed: "pass" };

function gateView(model) {
  const { gate } = model.report;
  return [
    runTitle(model),
    verdictBanner(model),
    gate.baseline && comparisonCard(gate, model.report.cells),
    changedAnswers(model),
    h("div.pair", rulesCard(gate.rules), suiteChangesCard(gate.suiteChanges)),
  ];
}

function comparisonCard({ baseline, columns, notes }, cells) {
  const metrics = [DEFINITIONS.metrics.passRate, DEFINITIONS.meanCost, DEFINITIONS.metrics.p50];
  const tests = {
    worse: () => badge("fail", "Worse"),
    same: () => "No clear change",
    better: () => badge("pass", "Better"),
  };
  const row = (column) => {
    const { providerName, baselineName, pairedCases, before, after } = column;
    const about = dotted(
      baselineName !== providerName && `was ${baselineName}`,
      !column.gated && "not gated",
    );
    const movement = (metric) => [
      h("span.before", `${metricText(metric, before)} → `),
      metricText(metric, after),
    ];
    const counts = countBy(
      cells.filter((cell) => cell.providerName === providerName).map(({ status }) => status),
    );
    const flags = Object.entries(CHANGES)
      .filter(([status]) => counts.has(status))
      .map(([status, { label, tone }]) =>
        h(`span.flag.${tone}`, formatValue(counts.get(status), "count"), " ", label.toLowerCase()),
      );
    return h(
      "tr",
      rowHeading(providerName, about && h("small", about)),
      metrics.map((metric) => h("td", pairedCases ? movement(metric) : DEFINITIONS.unknown)),
      h("td", `${formatValue(pairedCases, "count")} compared`, flags),
      h("td", pairedCases ? tests[column.change]() : DEFINITIONS.unknown),
    );
  };
  const headings = ["Column", ...metrics.map((m) => m.label), "Cases", "Suite as a whole"];
  const title = "Against the baseline";
  const table = dataTable("listing", title, headings, columns.map(row));
  return card(title, describeRun(baseline), table, bulletList(notes));
}

function changedAnswers(model) {
  if (!model.report.gate.baseline) return null;
  const order = ["broken", "unconfirmed", "fixed", undefined, "flaky"];
  const urgency = ({ cell }) => order.indexOf(order.includes(cell.status) ? cell.status : undefined);
  const changed = model.rows
    .flatMap(({ record, cells }) =>
      cells.filter((cell) => cell.change || cell.baseline).map((cell) => ({ record, cell })),
    )
    .sort((one, other) => urgency(one) - urgency(other));
  if (!changed.length) return card("What changed", "None of the answers that were compared");
  const list = h("div.changes");
  const more = showMore(list, changed, changedAnswer, CHANGES_STEP);
  return card("What changed", [h("del", "removed"), " ", h("ins", "added")], list, more);
}

function changedAnswer({ record, cell }) {
  const hasChanged = ({ output } = {}) =>
    output && cell.baseline && answerAsText(output) !== answerAsText(cell.baseline);
  const telling = cell.samples[tellingSample(cell)];
  const sample = [telling, ...cell.samples].find(hasChanged) ?? telling;
  const failed = sample?.graderResults.filter((check) => !check.passed) ?? [];
  const href = linkTo("case", { id: record.id, focus: cell.column });
  return h(
    "article",
    h(
      "div.answer-head",
      h("h3", h("a", { href }, record.id), h("span.before", ` / ${cell.column}`)),
      changeFlag(cell),
      cellBadge(cell),
    ),
    changeEvidence(cell),
    sample?.output && cell.baseline && baselineDiff(cell.baseline, sample.output),
    failed.length > 0 && h("ul.checks", failed.map(checkItem)),
  );
}

function rulesCard(rules) {
  const inOrder = Object.keys(RULE_STATES).flatMap((key) => rules.filter((r) => r.outcome === key));
  const item = ({ outcome, providerName, detail, caseId }) => {
    const href = linkTo("case", { id: caseId, focus: providerName });
    const text = caseId === undefined ? detail : h("a", { href }, detail);
    return h("li", badge(RULE_STATES[outcome]), h("span", h("strong", providerName), ": ", text));
  };
  return listCard("Rules", inOrder, item);
}

function suiteChangesCard(changes) {
  const item = ({ detail, weakens }) =>
    h("li", weakens ? badge("flaky", "Weakened") : badge("not-run", "Changed"), h("span", detail));
  const weakestFirst = [...changes].sort((one, other) => other.weakens - one.weakens);
  return listCard("Changes to the suite", weakestFirst, item);
}

function listCard(title, items, draw) {
  const list = h("ul.findings");
  const more = showMore(list, items, draw, FINDINGS_STEP);
  return items.length > 0 && card(title, null, list, more);
}
