// Reading the page's own report, and one that the user picked, with the checks of storage.py.

/** The data of deflated JSON in base64. */
function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}

/** Throws an Error whose message says what is wrong with the text. */
function parseReport(text) {
  let report;
  try {
    report = JSON.parse(text);
  } catch {
    throw new Error("not a report: invalid JSON");
  }
  const [version, known] = [report?.meta?.formatVersion, DEFINITIONS.formatVersion];
  if (version > known) {
    throw new Error(`report format ${version} needs a newer Promptopus; this reads ${known}`);
  }
  const mismatch = schemaMismatch(report, DEFINITIONS.schema);
  if (mismatch) throw new Error(`not a report: $${mismatch}`);
  const damage = inconsistency(report);
  if (damage) throw new Error(`damaged report: ${damage}`);
  const concluded = report.cells && report.verdict ? report : { ...report, ...unconcluded(report) };
  return withSharedValues(withCaseRates(concluded));
}

/** Puts each long value in its place. Joined strings share their pieces, so nothing is copied. */
function withSharedValues(report) {
  const { mark, fields } = DEFINITIONS.shared;
  const pieceOf = (piece) => {
    if (typeof piece === "string") return piece;
    if (report.shared[piece] !== undefined) return report.shared[piece];
    throw new Error("damaged report: it names a shared value that is not there");
  };
  const restore = (value, inner) => {
    if (!value || typeof value !== "object") return value;
    if (!inner && Object.hasOwn(value, mark)) return value[mark].map(pieceOf).reduce((a, b) => a + b);
    for (const key of Object.keys(inner && !Array.isArray(inner) ? inner : value)) {
      const next = Array.isArray(inner) ? inner[0] : inner?.[key];
      if (Object.hasOwn(value, key)) value[key] = restore(value[key], next);
    }
    return value;
  };
  return report.shared ? restore(report, fields) : report;
}

/** For a report that stores no cells or verdict: what its other fields say, and never green. */
function unconcluded({ results, gate, meta }) {
  const cells = new Map();
  const cellOf = ({ caseId, providerName }) => {
    const key = JSON.stringify([caseId, providerName]);
    if (!cells.has(key)) cells.set(key, { caseId, providerName, outcomes: [] });
    return cells.get(key);
  };
  for (const result of results) {
    const isUnrun = result.status === "error" && result.error.kind === DEFINITIONS.notRunKind;
    cellOf(result).outcomes.push(isUnrun ? "not-run" : outcomeOfChecks(result.graderResults));
  }
  for (const cell of cells.values()) cell.status = stateOf(cell.outcomes);
  for (const change of gate?.cases ?? []) cellOf(change).status = change.status;
  const verdict = gate
    ? { ...DEFINITIONS.gateVerdicts[gate.outcome][gate.verdict], reasons: gate.reasons }
    : { ...DEFINITIONS.noVerdict, reasons: meta.partial ? [`Stopped early: ${meta.partial}.`] : [] };
  return { cells: [...cells.values()], verdict };
}

/** A picked report never reaches Python's `with_case_rates`. This leaves out only the interval. */
function withCaseRates(report) {
  const tags = new Map(report.cases.map((record) => [record.id, record.tags ?? []]));
  const complete = (summary) => {
    const [whole, byTag] = [{ passed: 0, total: 0 }, new Map()];
    const tallyOf = (tag) => byTag.get(tag) ?? byTag.set(tag, { passed: 0, total: 0 }).get(tag);
    for (const { caseId, providerName, outcomes } of report.cells) {
      if (providerName !== summary.providerName) continue;
      for (const tally of [whole, ...(tags.get(caseId) ?? []).map(tallyOf)]) {
        tally.passed += outcomes.filter((outcome) => outcome === "pass").length;
        tally.total += outcomes.length;
      }
    }
    return { ...summary, casePassRate: tallyRate(whole) ?? 0, casesByTag: Object.fromEntries(byTag) };
  };
  return { ...report, providers: report.providers.map((s) => ("casePassRate" in s ? s : complete(s))) };
}

/** The first mismatch, as a path and a complaint. Knows the keywords of report.schema.json. */
function schemaMismatch(value, schema) {
  if (schema.$ref) {
    return schemaMismatch(value, DEFINITIONS.schema.$defs[schema.$ref.split("/").pop()]);
  }
  if (schema.anyOf) {
    const mismatches = schema.anyOf.map((option) => schemaMismatch(value, option));
    return mismatches.every(Boolean) ? mismatches[0] : null;
  }
  if (schema.enum && !schema.enum.includes(value)) {
    return ` must be one of ${schema.enum.join(", ")}`;
  }
  if (schema.type && !hasJsonType(value, schema.type)) return ` must be of type ${schema.type}`;
  const missing = schema.required?.find((key) => !Object.hasOwn(value, key));
  if (missing) return ` has no ${missing}`;
  if (schema.type !== "object" && schema.type !== "array") return null;
  for (const key of Object.keys(value)) {
    const part = schema.items ?? own(schema.properties, key) ?? schema.additionalProperties;
    const mismatch = part && schemaMismatch(value[key], part);
    if (mismatch) return (schema.items ? `[${key}]` : `.${key}`) + mismatch;
  }
  return null;
}

function hasJsonType(value, type) {
  if (type === "integer") return Number.isInteger(value);
  if (type === "number") return Number.isFinite(value);
  return type === (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
}

function inconsistency(report) {
  const cases = new Set(report.cases.map(({ id }) => id));
  const columns = new Set(report.providers.map(({ providerName }) => providerName));
  for (const { caseId, providerName, status, output, error } of report.results) {
    if (!cases.has(caseId) || !columns.has(providerName)) {
      return `a result names the unknown cell ${caseId} / ${providerName}`;
    }
    if (!(status === "ok" ? output : error)) {
      return `the result of ${caseId} has neither its output nor its error`;
    }
  }
  return null;
}
