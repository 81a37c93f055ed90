// The rules of report/outcome.py and render/verdict.py, for reports opened in the page itself.
// A browser test holds the two sides to the same results.

function outcomeOf(result) {
  if (result.status === "error") {
    return result.error.kind === DEFINITIONS.notRunKind ? "not-run" : "error";
  }
  return outcomeOfChecks(result.graderResults);
}

function outcomeOfChecks(checks) {
  if (!checks.length || checks.some((check) => check.error)) return "error";
  return checks.every((check) => check.passed) ? "pass" : "fail";
}

function whyNotEvaluated({ meta, results }) {
  if ("partial" in meta) return `The run stopped early: ${meta.partial}.`;
  const allFailed = results.length && results.every((result) => result.status === "error");
  return allFailed ? "Every call failed." : null;
}

function unconfirmedCount(gate) {
  const gated = new Set(gate.columns.filter((c) => c.gated).map((c) => c.providerName));
  return gate.cases.filter((c) => c.status === "unconfirmed" && gated.has(c.providerName)).length;
}

function headline(report) {
  const { gate } = report;
  if (whyNotEvaluated(report)) return DEFINITIONS.verdicts["could-not-evaluate"];
  if (!gate) return DEFINITIONS.notGated;
  if (gate.outcome === "failed" && gate.verdict !== "regression") return DEFINITIONS.ruleFailed;
  if (gate.verdict === "no-baseline" && gate.rules.some(({ rule }) => rule !== "maxErrorRate")) {
    return DEFINITIONS.rulesPassed;
  }
  const unconfirmed = unconfirmedCount(gate);
  if (unconfirmed && gate.outcome === "passed") {
    return `No regression confirmed, but ${plural(unconfirmed, "case")} got worse`;
  }
  return DEFINITIONS.verdicts[gate.verdict];
}

function verdictReasons(report) {
  return report.gate?.reasons ?? [whyNotEvaluated(report)].filter(Boolean);
}

function spendLine({ meta: { spend } }) {
  if (!spend) return null;
  let line = `${plural(spend.calls, "call")}, `;
  line += spend.spentUsd === null ? "cost unknown" : `${formatValue(spend.spentUsd, "usd")} spent`;
  if (spend.cachedCalls) {
    line += `; ${formatValue(spend.cachedCalls, "count")} more from the cache`;
    if (spend.savedUsd) line += `, ${formatValue(spend.savedUsd, "usd")} saved`;
  }
  return line;
}
