// Checks passed by grader and cases passed by tag: a bar for each column, the weakest rows first.

const BREAKDOWN_ROWS = 12;

function graderBreakdown(model) {
  const talliesByName = new Map();
  for (const name of model.graderNames.values()) {
    if (!talliesByName.has(name)) {
      talliesByName.set(name, model.columns.map(() => ({ passed: 0, total: 0 })));
    }
  }
  for (const row of model.rows) {
    row.cells.forEach((cell, position) => {
      for (const sample of cell.samples) {
        for (const check of sample.graderResults) {
          const tally = talliesByName.get(graderNameOf(model, check))[position];
          tally.passed += check.passed;
          tally.total += 1;
        }
      }
    });
  }
  const unanswered = model.report.results.filter((result) => result.status === "error").length;
  const note = unanswered && `Leaves out ${plural(unanswered, "sample")} with no answer to grade`;
  return breakdown(model, "checks", "grader", [...talliesByName], note);
}

function tagBreakdown(model) {
  const talliesOf = (tag) => model.report.providers.map((summary) => own(summary.casesByTag, tag));
  return breakdown(model, "cases", "tag", model.tags.map((tag) => [tag, talliesOf(tag)]));
}

/** `entries` pair a name with a tally for each column. `filter` is the grid's for such names. */
function breakdown(model, counted, filter, entries, note) {
  if (!entries.length) return null;
  const shortfall = (tallies) => tallies.reduce((sum, one) => sum + 1 - (tallyRate(one) ?? 1), 0);
  entries.sort(([, one], [, other]) => shortfall(other) - shortfall(one));
  const row = ([name, tallies]) =>
    h(
      "tr",
      rowHeading(h("a", { href: linkTo("cases", { [filter]: name }), title: name }, name)),
      tallies.map((tally, position) =>
        rateBar(tally, linkTo("cases", { [filter]: name, column: model.columns[position] })),
      ),
    );
  const title = `${capitalized(counted)} passed by ${filter}`;
  const table = dataTable("breakdown", title, [capitalized(filter), ...model.columns], []);
  const more = showMore(table.querySelector("tbody"), entries, row, BREAKDOWN_ROWS);
  return card(title, note, table, more);
}

function rateBar(tally, href) {
  const rate = tallyRate(tally);
  if (rate === null) return h("td.unknown", DEFINITIONS.unknown);
  const title = `${tallyText(tally)} passed`;
  const content = [formatValue(rate, "percent"), h("span.bar", { "--rate": rate })];
  return h("td", h(rate < 1 ? "a.rate.short" : "a.rate", { href, title }, content));
}

function capitalized(word) {
  return word[0].toUpperCase() + word.slice(1);
}
