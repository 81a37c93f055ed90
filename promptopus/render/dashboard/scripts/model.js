// A report arranged for the views: a row for each case, and in it a cell for each column.

const IDS_KEPT_APART = 3;

function buildModel(report, runs) {
  const columns = report.providers.map((summary) => summary.providerName);
  const positions = new Map(columns.map((name, position) => [name, position]));
  const rows = report.cases.map((record) => ({
    record,
    cells: columns.map((column) => ({ column, samples: [], outcomes: [], status: "not-run" })),
  }));
  const rowsById = new Map(rows.map((row) => [row.record.id, row]));
  const cellOf = (item) => rowsById.get(item.caseId)?.cells[positions.get(item.providerName)] ?? {};
  for (const result of report.results) cellOf(result).samples.push(result);
  report.gate?.cases.forEach((change, place) => Object.assign(cellOf(change), { change, place }));
  for (const answer of report.gate?.baselineAnswers ?? []) cellOf(answer).baseline = answer;
  for (const { status, outcomes, ...names } of report.cells) {
    Object.assign(cellOf(names), { status, outcomes });
  }
  const tags = unique(report.cases.flatMap((record) => record.tags ?? [])).sort();
  return { report, runs, columns, rows, rowsById, tags, graderNames: graderNames(report.results) };
}

/**
 * The name under which each check is charted and filtered, by its label. A grader whose options
 * differ from case to case has as many ids as there are cases, so those share one: `contains(…)`.
 */
function graderNames(results) {
  const [ids, named] = [new Set(), new Map()];
  for (const result of results) {
    for (const check of result.graderResults) {
      if (check.name) named.set(checkLabel(check), check.name);
      else ids.add(check.graderId);
    }
  }
  const typeOf = (id) => id.split("(", 1)[0];
  const counts = countBy([...ids].map(typeOf));
  const nameOf = (id) => (counts.get(typeOf(id)) > IDS_KEPT_APART ? `${typeOf(id)}(…)` : id);
  return new Map([...named, ...[...ids].map((id) => [id, nameOf(id)])]);
}

function checkLabel({ name, graderId }) {
  return name ? dotted(name, graderId) : graderId;
}

function graderNameOf(model, check) {
  return model.graderNames.get(checkLabel(check));
}

function countBy(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** One word for these samples alone, whatever the gate found. */
function stateOf(outcomes) {
  return DEFINITIONS.statuses[DEFINITIONS.outcomes.filter((one) => outcomes.includes(one)).join(" ")];
}

function outcomeOfChecks(checks) {
  if (!checks.length || checks.some((check) => check.error)) return "error";
  return checks.every((check) => check.passed) ? "pass" : "fail";
}

function isRegressed(cell) {
  return cell.status === "broken" || cell.status === "unconfirmed";
}

/** The sample to show first: one that went wrong, if any did. */
function tellingSample(cell) {
  const found = DEFINITIONS.outcomes.find((outcome) => cell.outcomes.includes(outcome));
  return Math.max(0, cell.outcomes.indexOf(found));
}
