// Applies the definitions of render/metrics.py. A browser test holds the two to the same results.

const DEFINITIONS = JSON.parse(byId("definitions-data").textContent);

function formatValue(value, unit) {
  if (value === null || value === undefined) return DEFINITIONS.unknown;
  const scales = DEFINITIONS.units[unit];
  const scale = scales.find(({ start }) => Math.abs(value) >= start) ?? scales.at(-1);
  const scaled = Math.min(Math.max(value * scale.factor, -1e15), 1e15);
  const digits = scaled.toFixed(scale.decimals).replace(/\d+/, withThousands);
  return scale.pattern.replace("{}", () => digits);
}

function withThousands(digits) {
  return digits.replace(/\B(?=(\d{3})+$)/g, ",");
}

function plural(count, noun) {
  return `${formatValue(count, "count")} ${noun}${count === 1 ? "" : "s"}`;
}

function metricValue(metric, summary) {
  return metric.path.reduce((found, key) => found?.[key], summary) ?? null;
}

function metricText(metric, summary) {
  return formatValue(metricValue(metric, summary), metric.unit);
}

function shownMetrics(summaries) {
  const isNews = (metric, value) => value || (value !== null && metric.unit === "score");
  return Object.values(DEFINITIONS.metrics).filter(
    (metric) => metric.always || summaries.some((s) => isNews(metric, metricValue(metric, s))),
  );
}

/** "best", "worst" or null for each column. */
function rank(metric, summaries) {
  const known = summaries.map((s) => metricValue(metric, s)).filter((value) => value !== null);
  if (!known.length || !metric.better) return summaries.map(() => null);
  const ends = [Math.min(...known), Math.max(...known)].map((v) => formatValue(v, metric.unit));
  const [best, worst] = metric.better === "lower" ? ends : ends.reverse();
  const marks = best === worst ? {} : { [best]: "best", [worst]: "worst" };
  return summaries.map((summary) => marks[metricText(metric, summary)] ?? null);
}

function metricDetail(metric, summary) {
  if (metric.key === "casePassRate" && summary.casePassRateInterval) {
    const { low, high } = summary.casePassRateInterval;
    return `${roundHalfEven(low * 100)}–${roundHalfEven(high * 100)}%`;
  }
  const coverage = own(summary.scoredByFamily, metric.key);
  const isPartial = coverage && coverage.scored < coverage.total;
  return isPartial ? `${coverage.scored}/${coverage.total} scored` : "";
}

function roundHalfEven(value) {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

function tallyRate(tally) {
  return tally?.total ? tally.passed / tally.total : null;
}

function tallyText(tally) {
  return `${formatValue(tally.passed, "count")}/${formatValue(tally.total, "count")}`;
}

function formatTime(time, style = { dateStyle: "medium", timeStyle: "short" }) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : date.toLocaleString(undefined, style);
}
