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
    h("div.pair", checksCard(gate.columns), scoresCard(gate.scoreChanges ?? [])),
    h("div.pair", adviceCard(gate.advice ?? []), acceptedCard(gate.acceptedCases ?? [])),
    changedAnswers(model),
    h("div.pair", rulesCard(gate.rules), suiteChangesCard(gate.suiteChanges)),
  ];
}

function comparisonCard({ baseline, columns, notes }, cells) {
  const { casePassRate, passRate, p50 } = DEFINITIONS.metrics;
  const metrics = [casePassRate, passRate, DEFINITIONS.meanCost, p50];
  const tests = {
    worse: () => badge("fail", "Worse"),
    same: () => "No clear change",
    better: () => badge("pass", "Better"),
    drifted: () => badge("flaky", "The base fell too"),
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
      h("td", pairedCases ? tests[column.drifted ? "drifted" : column.change]() : DEFINITIONS.unknown),
    );
  };
  const headings = ["Column", ...metrics.map((m) => m.label), "Cases", "Suite as a whole"];
  const title = "Against the baseline";
  const table = dataTable("listing", title, headings, columns.map(row));
  return card(title, describeRun(baseline), table, bulletList(notes));
}

function changedAnswers(model) {
  if (!model.report.gate.baseline) return null;
  const order = ["broken", "unconfirmed", "newly-failing", "drifted", "fixed", undefined, "flaky"];
  const urgency = ({ cell }) => order.indexOf(order.includes(cell.status) ? cell.status : undefined);
  const place = ({ cell }) => cell.place ?? model.report.gate.cases.length;
  const changed = model.rows
    .flatMap(({ record, cells }) =>
      cells.filter((cell) => cell.change || cell.baseline).map((cell) => ({ record, cell })),
    )
    .sort((one, other) => urgency(one) - urgency(other) || place(one) - place(other));
  if (!changed.length) return card("What changed", "None of the answers that were compared");
  const list = h("div.changes");
  const more = showMore(list, changed, changedAnswer, CHANGES_STEP);
  return card("What changed", [h("del", "removed"), " ", h("ins", "added")], list, more);
}

function changedAnswer({ record, cell }) {
  const hasChanged = ({ output } = {}) =>
    output && cell.baseline && answerAsText(output) !== answerAsText(cell.baseline);
  const telling = cell.samples[tellingSample(cell)];
  const sample = cell.change?.example ?? [telling, ...cell.samples].find(hasChanged) ?? telling;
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
    sample?.output && contextChange(cell.baseline, sample.output),
    failed.length > 0 && h("ul.checks", failed.map(checkItem)),
  );
}

function checksCard(columns) {
  const hasMoved = (c) =>
    c.worse ||
    [c.passRateAfter - c.passRateBefore, c.scoreAfter - c.scoreBefore].some(
      (move) => Math.abs(move) >= DEFINITIONS.leastMove,
    );
  const checks = columns.flatMap(({ providerName, checks = [] }) =>
    checks.filter(hasMoved).map((check) => ({ ...check, providerName })),
  );
  const item = (check) => {
    const score = "scoreAfter" in check && movementText(check.scoreBefore, check.scoreAfter, "score");
    const figures = dotted(
      `passed ${movementText(check.passRateBefore, check.passRateAfter, "percent")}`,
      score && `mean score ${score}`,
      plural(check.cases, "case"),
    );
    const mark = check.worse ? badge("fail", "Fell") : badge("not-run", "No clear fall");
    return h("li", mark, h("span", h("strong", check.check), ` / ${check.providerName}: ${figures}`));
  };
  return listCard("Checks that moved", checks.sort((one, other) => other.worse - one.worse), item);
}

function scoresCard(changes) {
  const item = ({ caseId, providerName, check, before, after }) => {
    const link = h("a", { href: linkTo("case", { id: caseId, focus: providerName }) }, caseId);
    const mark = after < before ? badge("flaky", "Lower") : badge("pass", "Higher");
    const text = ` / ${providerName}: ${check} ${movementText(before, after, "score")}`;
    return h("li", mark, h("span", link, text));
  };
  return listCard("Scores that moved the most", changes, item);
}

function movementText(before, after, unit) {
  return unique([before, after].map((value) => formatValue(value, unit))).join(" → ");
}

function adviceCard(advice) {
  return advice.length > 0 && card("What to do", null, bulletList(advice));
}

function acceptedCard(entries) {
  const item = ({ caseId, reason, isNew, passes }) => {
    const mark = isNew ? badge("flaky", "Newly accepted") : badge("not-run", "Accepted");
    const link = h("a", { href: linkTo("case", { id: caseId }) }, caseId);
    return h("li", passes ? badge("pass", "Passes again") : mark, h("span", link, `: ${reason}`));
  };
  return listCard("Accepted cases", entries, item);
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
