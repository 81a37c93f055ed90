// The run's title and its verdict.

const REASONS_IN_BRIEF = 3;
const TONES = { pass: "pass", fail: "fail", error: "error", warning: "flaky", neutral: "not-run" };

function runTitle({ report }) {
  const { meta } = report;
  const size = [plural(report.cases.length, "case"), plural(report.providers.length, "column")];
  if (meta.repeat > 1) size.push(`${meta.repeat} samples`);
  const facts = dotted(
    size.join(" × "),
    meta.shard && `shard ${meta.shard.index}/${meta.shard.count}`,
    meta.filtered && "part of the suite",
    describeRun({ generatedAt: report.generatedAt, commit: meta.commit }),
    spendLine(report),
  );
  return h("div.title", h("h1", report.suiteName), h("p", facts));
}

function describeRun({ generatedAt, commit }) {
  return dotted(formatTime(generatedAt), commit && `commit ${commit.slice(0, 7)}`);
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

/** A brief banner leaves most of the reasons to the gate's view, and links to it. */
function verdictBanner({ report }, isBrief) {
  const { headline, summary = [], reasons } = report.verdict;
  const tone = TONES[report.verdict.tone];
  const isCut = isBrief && reasons.length > REASONS_IN_BRIEF;
  const details = h("a.button", { href: linkTo("gate") }, isCut ? "All reasons" : "Details");
  const acceptance = report.gate?.acceptance;
  const weakened = report.gate?.suiteChanges.filter((change) => change.weakens).length;
  return h(
    `section.verdict.${tone}`,
    icon(tone),
    h(
      "div",
      h("h2", headline),
      summary.length > 0 && h("p", summary.join(" ")),
      acceptance && h("p", `Accepted for this run: ${acceptance.reason}`),
      acceptance && bulletList(acceptance.findings),
      bulletList(isCut ? reasons.slice(0, REASONS_IN_BRIEF) : reasons),
      weakened && h("p", `The suite was weakened in ${plural(weakened, "place")}.`),
    ),
    isBrief && report.gate && details,
  );
}
