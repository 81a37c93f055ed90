// The run's title and its verdict.

const REASONS_IN_BRIEF = 3;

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

/** Green is kept for a gate that checked something and found nothing. */
function verdictTone(report) {
  const { gate } = report;
  if (whyNotEvaluated(report) || gate?.outcome === "could-not-evaluate") return "error";
  if (gate?.outcome === "failed") return "fail";
  if (!gate || headline(report) === DEFINITIONS.verdicts["no-baseline"]) return "not-run";
  return unconfirmedCount(gate) ? "flaky" : "pass";
}

/** A brief banner leaves most of the reasons to the gate's view, and links to it. */
function verdictBanner({ report }, isBrief) {
  const tone = verdictTone(report);
  const reasons = verdictReasons(report);
  const isCut = isBrief && reasons.length > REASONS_IN_BRIEF;
  const details = h("a.button", { href: linkTo("gate") }, isCut ? "All reasons" : "Details");
  const weakened = report.gate?.suiteChanges.filter((change) => change.weakens).length;
  return h(
    `section.verdict.${tone}`,
    icon(tone),
    h(
      "div",
      h("h2", headline(report)),
      bulletList(isCut ? reasons.slice(0, REASONS_IN_BRIEF) : reasons),
      weakened && h("p", `The suite was weakened in ${plural(weakened, "place")}.`),
    ),
    isBrief && report.gate && details,
  );
}
