// Which cases the grid shows. The filters live in the address, so that a link keeps them.

const FILTER_KEYS = ["q", "show", "tag", "grader", "column"];

const SHOW_FILTERS = {
  failed: { label: "Failed", always: true, test: (cell) => cell.outcomes.includes("fail") },
  errored: { label: "Errored", always: true, test: (cell) => cell.outcomes.includes("error") },
  flaky: {
    label: "Flaky",
    test: ({ outcomes, status }) =>
      status === "flaky" || (outcomes.includes("pass") && outcomes.includes("fail")),
  },
  regressed: { label: "Regressed", test: (cell) => isRegressed(cell) },
  "newly-failing": { label: "Newly failing", test: (cell) => cell.status === "newly-failing" },
  drifted: { label: "Fell on the base too", test: (cell) => cell.status === "drifted" },
  accepted: { label: "Accepted", test: (cell) => cell.status === "accepted" },
  fixed: { label: "Fixed", test: (cell) => cell.status === "fixed" },
  changed: { label: "Answer changed", test: (cell) => Boolean(cell.baseline) },
  "not-run": { label: "Not run", test: (cell) => cell.outcomes.includes("not-run") },
};

function filtersOf(params) {
  return Object.fromEntries(FILTER_KEYS.map((key) => [key, params[key] ?? ""]));
}

/** The rows that pass every filter but `show`, narrowed to the chosen column and grader. */
function candidateRows(model, { q, tag, grader, column }) {
  const words = q.split(/\s+/).filter(Boolean).map(literalPattern);
  const rows = [];
  for (const { record, cells: all } of model.rows) {
    if (tag && !record.tags?.includes(tag)) continue;
    let cells = column ? all.filter((cell) => cell.column === column) : all;
    if (!words.every((word) => mentions(record, cells, word))) continue;
    if (grader) cells = cells.map((cell) => seenByGrader(model, cell, grader));
    if (cells.some((cell) => !grader || cell.isGraded)) rows.push({ record, cells });
  }
  return rows;
}

function rowsShowing(rows, show) {
  const filter = own(SHOW_FILTERS, show);
  return filter ? rows.filter((row) => row.cells.some(filter.test)) : rows;
}

function literalPattern(word) {
  return new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
}

function mentions(record, cells, word) {
  const has = (text) => text !== undefined && word.test(text);
  const inResult = ({ output, error, graderResults }) =>
    has(output?.text) ||
    has(error?.message) ||
    output?.toolCalls?.some((call) => has(call.name)) ||
    graderResults.some((check) => !check.passed && has(check.detail));
  return (
    [record.id, record.description, record.prompt, ...(record.tags ?? [])].some(has) ||
    cells.some((cell) => cell.samples.some(inResult))
  );
}

/** The cell as if the suite had this one grader. A sample with no answer keeps its outcome. */
function seenByGrader(model, cell, grader) {
  let isGraded = false;
  const outcomes = cell.samples.map((sample, index) => {
    const checks = sample.graderResults.filter((c) => graderNameOf(model, c) === grader);
    isGraded ||= checks.length > 0;
    if (sample.status === "error") return cell.outcomes[index];
    return checks.length ? outcomeOfChecks(checks) : "not-run";
  });
  return { ...cell, outcomes, isGraded, grader };
}
