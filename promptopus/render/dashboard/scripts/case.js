// One case: what was asked, and every column's answer side by side.

const MOST_ANSWERS_AT_A_GLANCE = 4;

function caseView(model, params) {
  const row = model.rowsById.get(params.id);
  if (!row) {
    const all = h("a", { href: linkTo("cases") }, "See all cases");
    return h("p.empty", `This report has no case "${params.id ?? ""}". `, all);
  }
  const { record, cells } = row;
  const place = record.file && [record.file, record.line].filter(Boolean).join(":");
  const answers = cells.map((cell) => answerCard(cell, cell.column === params.focus));
  return [
    caseNavigation(model, record, filtersOf(params)),
    h("div.title", h("h1", record.id), h("p", tagList(record), dotted(record.description, place))),
    h("section.card.inputs", caseInputs(model.report, record)),
    cells.length > MOST_ANSWERS_AT_A_GLANCE && answerIndex(cells, answers),
    h("div.answers", answers),
  ];
}

function answerIndex(cells, answers) {
  const jump = ({ column, outcomes }, index) => {
    const state = stateOf(outcomes);
    const attributes = { title: STATES[state].label, onclick: () => answers[index].focus() };
    return h("button.chip", attributes, icon(state), shorten(column, 32));
  };
  return h("nav.chips", { "aria-label": "Answers" }, cells.map(jump));
}

/** Previous and next keep to the grid's filters, so that one can step through the failures. */
function caseNavigation(model, record, filters) {
  const rows = rowsShowing(candidateRows(model, filters), filters.show);
  const position = rows.findIndex((row) => row.record === record);
  const page = Math.floor(position / GRID_PAGE_ROWS) + 1;
  const step = (label, key, offset) => {
    const id = position < 0 ? undefined : rows[position + offset]?.record.id;
    const href = id !== undefined && linkTo("case", { id, ...filters });
    const attributes = href ? { href, "aria-keyshortcuts": key } : { "aria-disabled": "true" };
    return h("a.button", attributes, label);
  };
  const back = linkTo("cases", { ...filters, page: page > 1 && page });
  return h(
    "nav.row",
    { "aria-label": "Cases" },
    h("a.button", { href: back, "aria-keyshortcuts": "Escape" }, "← Cases"),
    h("p.count", position >= 0 && `${position + 1} of ${formatValue(rows.length, "count")}`),
    step("Previous", "k", -1),
    step("Next", "j", 1),
  );
}

function caseInputs(report, record) {
  const requests = Object.entries(record.requests ?? { "": {} }).map(([variant, request]) => ({
    variant,
    ...own(report.setups, request.setup),
    prompt: request.prompt ?? record.prompt,
    history: request.history?.map(({ role, content }) => `${role}: ${content}`).join("\n\n"),
  }));
  // What all the variants share is shown once.
  const perVariant = (label, key, draw) => {
    const texts = requests.map((request) => asText(request[key]));
    if (unique(texts).length === 1) return texts[0] && draw(label, texts[0]);
    return texts.map((text, index) => text && draw(`${label} · ${requests[index].variant}`, text));
  };
  return [
    h(
      "div.fields",
      perVariant("System prompt", "systemPrompt", field),
      perVariant("Earlier turns", "history", field),
      perVariant("Prompt", "prompt", field),
      record.source && field("Source", record.source),
      record.reference && field("Reference", record.reference),
    ),
    record.vars && folded("Variables", asJson(record.vars)),
    perVariant("Tools", "tools", folded),
    perVariant("Response schema", "responseSchema", folded),
  ];
}

function asText(value) {
  return typeof value === "string" ? value : asJson(value);
}

function field(label, ...texts) {
  return h("div.field", h("h3", label), texts.map(textBlock));
}

function folded(label, ...texts) {
  return h("details", h("summary", label), texts.map(textBlock));
}

function textBlock(content) {
  return h("div.text", { dir: "auto" }, content || h("em", "Empty"));
}
