// A report arranged for the views: a row for each case, and in it a cell for each column.

const IDS_KEPT_APART = 3;

function buildModel(report, runs) {
  const columns = report.providers.map((summary) => summary.providerName);
  const positions = new Map(columns.map((name, position) => [name, position]));
  const rows = report.cases.map((record) => ({
    record,
    cells: columns.map((column) => ({ column, samples: [] })),
  }));
  const rowsById = new Map(rows.map((row) => [row.record.id, row]));
  const cellOf = (item) => rowsById.get(item.caseId)?.cells[positions.get(item.providerName)] ?? {};
  for (const result of report.results) cellOf(result).samples.push(result);
  for (const change of report.gate?.cases ?? []) cellOf(change).change = change;
  for (const answer of report.gate?.baselineAnswers ?? []) cellOf(answer).baseline = answer;
  for (const row of rows) for (const cell of row.cells) cell.outcomes = cell.samples.map(outcomeOf);
  const tags = unique(report.cases.flatMap((record) => record.tags ?? [])).sort();
  return { report, runs, columns, rows, rowsById, tags, graderNames: graderNames(report.results) };
}

/**
 * The name under which each grader id is charted and filtered. A grader whose options differ
 * from case to case has as many ids as there are cases, so those share one: `contains(…)`.
 */
function graderNames(results) {
  const ids = new Set();
  for (const result of results) for (const check of result.graderResults) ids.add(check.graderId);
  const typeOf = (id) => id.split("(", 1)[0];
  const counts = countBy([...ids].map(typeOf));
  const nameOf = (id) => (counts.get(typeOf(id)) > IDS_KEPT_APART ? `${typeOf(id)}(…)` : id);
  return new Map([...ids].map((id) => [id, nameOf(id)]));
}

function countBy(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** One word for all the samples of a cell. It is a pass only if each of them is. */
function stateOf(outcomes) {
  if (outcomes.includes("error")) return "error";
  if (outcomes.includes("fail")) return outcomes.includes("pass") ? "flaky" : "fail";
  return !outcomes.length || outcomes.includes("not-run") ? "not-run" : "pass";
}

function isRegressed(cell) {
  return cell.change?.status === "broken" || cell.change?.status === "unconfirmed";
}

/** The sample to show first: one that went wrong, if any did. */
function tellingSample(cell) {
  const found = ["error", "fail", "pass"].find((outcome) => cell.outcomes.includes(outcome));
  return Math.max(0, cell.outcomes.indexOf(found));
}
