// The grid of cases by columns, with its search and filters.

// Drawing one page keeps a filter quick, however large the report.
const GRID_PAGE_ROWS = 25;
const MOST_COLUMNS_WITH_PREVIEW = 4;

function casesView(model, params) {
  const filters = filtersOf(params);
  const [chips, results] = [h("div.chips", { role: "group", "aria-label": "Show" }), h("div")];
  const status = h("p.count", { role: "status" });
  const isOffered = (key) =>
    SHOW_FILTERS[key].always || key === filters.show || rowsShowing(model.rows, key).length;

  function update(changes, wantedPage = 1) {
    Object.assign(filters, changes);
    const candidates = candidateRows(model, filters);
    const rows = rowsShowing(candidates, filters.show);
    const pages = Math.ceil(rows.length / GRID_PAGE_ROWS);
    const page = Math.max(1, Math.min(pages, wantedPage));
    rememberRoute("cases", { ...filters, page: page > 1 && page });
    for (const chip of chips.children) {
      chip.setAttribute("aria-pressed", chip.value === filters.show);
      chip.lastChild.textContent = formatValue(rowsShowing(candidates, chip.value).length, "count");
    }
    const total = plural(model.rows.length, "case");
    status.textContent = `${formatValue(rows.length, "count")} of ${total}`;
    const shown = rows.slice((page - 1) * GRID_PAGE_ROWS, page * GRID_PAGE_ROWS);
    replaceContent(
      results,
      rows.length ? gridTable(model, shown, filters) : noMatches(),
      pages > 1 && pager(page, pages, turnTo),
    );
  }

  function turnTo(page) {
    update({}, page);
    results.querySelector("tbody a").focus();
  }

  for (const show of ["", ...Object.keys(SHOW_FILTERS).filter(isOffered)]) {
    const attributes = { value: show, onclick: () => update({ show }) };
    chips.append(h("button.chip", attributes, show ? SHOW_FILTERS[show].label : "All", h("span")));
  }
  update({}, Number.parseInt(params.page) || 1);
  const controls = [gridControls(model, filters, update), h("div.row", chips, status)];
  return [runTitle(model), h("section.card", h("div.toolbar", controls), results)];
}

function gridControls(model, filters, update) {
  const choice = (key, names) => {
    const options = [["", `All ${key}s`], ...names.map((name) => [name, name])];
    const onchoose = (name) => update({ [key]: name });
    return names.length > 0 && dropdown(capitalized(key), options, filters[key], onchoose);
  };
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search cases, answers and errors",
    "aria-label": "Search",
    value: filters.q,
    oninput: (event) => update({ q: event.target.value }),
  });
  return h(
    "div.row",
    search,
    choice("tag", model.tags),
    choice("grader", unique(model.graderNames.values()).sort()),
    model.columns.length > 1 && choice("column", model.columns),
  );
}

function noMatches() {
  // The address is one that no filter leaves behind, so following it always draws the view anew.
  const clear = h("a", { href: linkTo("cases", { page: 1 }) }, "Clear the filters");
  return h("p.empty", "No case matches. ", clear);
}

function gridTable(model, rows, filters) {
  const columns = rows[0].cells.map((cell) => cell.column);
  const hasPreview = columns.length <= MOST_COLUMNS_WITH_PREVIEW;
  const row = ({ record, cells }) => {
    const link = (focus) => linkTo("case", { id: record.id, focus, ...filters });
    const about = h("small", tagList(record), shorten(record.description ?? record.prompt, 120));
    const name = h("span.name", { title: record.id }, record.id);
    return h(
      "tr",
      rowHeading(h("a", { href: link(), "data-case": record.id }, name, about)),
      cells.map((cell) => {
        // One stop a row for Tab; the arrow keys reach the rest.
        const attributes = { href: link(cell.column), tabindex: -1 };
        const preview = hasPreview && h("small.preview", shorten(previewOf(model, cell), 160));
        return h("td", h("a", attributes, cellBadge(cell), changeFlag(cell), preview));
      }),
    );
  };
  return dataTable("grid", "Cases", ["Case", ...columns], rows.map(row));
}

/** Why the cell did not pass, or else its answer. */
function previewOf(model, cell) {
  const { error, output, graderResults = [] } = cell.samples[tellingSample(cell)] ?? {};
  const counts = (check) => !cell.grader || graderNameOf(model, check) === cell.grader;
  const failed = graderResults.find((check) => !check.passed && counts(check));
  if (failed) return [checkLabel(failed), failed.detail].filter(Boolean).join(": ");
  return error?.message ?? (output ? answerAsText(output) : "");
}

function pager(page, pages, turnTo) {
  const button = (label, to) =>
    h("button", { disabled: to < 1 || to > pages, onclick: () => turnTo(to) }, label);
  const position = h("span", `Page ${page} of ${pages}`);
  const parts = [button("Previous", page - 1), position, button("Next", page + 1)];
  return h("nav.pager", { "aria-label": "Pages" }, parts);
}
