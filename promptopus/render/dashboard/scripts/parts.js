// Small pieces that several views use.

// Each state has its own shape and word, so that none depends on colour.
const STATES = {
  pass: { label: "Pass", icon: "M3 8.5l3.2 3.2L13 4.8" },
  fail: { label: "Fail", icon: "M4 4l8 8M12 4l-8 8" },
  flaky: { label: "Flaky", icon: "M2 9.5c2-5.5 4-4.5 6-1.5s4 4 6-1.5" },
  error: { label: "Error", icon: "M8 2l6.5 11.5h-13zM8 6.6v2.6M8 11.3v.1" },
  "not-run": { label: "Not run", icon: "M4.5 8h7" },
};

const CHANGES = {
  broken: { label: "Regressed", tone: "fail" },
  unconfirmed: { label: "Got worse", tone: "flaky" },
  "newly-failing": { label: "Newly failing", tone: "fail" },
  drifted: { label: "Fell on the base too", tone: "flaky" },
  accepted: { label: "Accepted", tone: "not-run" },
  flaky: { label: "Flaky", tone: "flaky" },
  fixed: { label: "Fixed", tone: "pass" },
};

function icon(state) {
  const attributes = { viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg(`svg.icon.${state}`, attributes, svg("path", { d: STATES[state].icon }));
}

function badge(state, label = STATES[state].label) {
  return h(`span.badge.${state}`, icon(state), label);
}

function cellBadge({ outcomes }) {
  const state = stateOf(outcomes);
  const passed = outcomes.filter((outcome) => outcome === "pass").length;
  if (state === "not-run") return passed ? badge(state, "Partly run") : badge(state);
  const count = outcomes.length > 1 ? ` ${passed}/${outcomes.length}` : "";
  return badge(state, STATES[state].label + count);
}

function changeFlag({ status, outcomes }) {
  const flag = status !== stateOf(outcomes) && CHANGES[status];
  return flag ? h(`span.flag.${flag.tone}`, flag.label) : null;
}

function tagList(record) {
  return [
    record.critical && h("span.tag.critical", "critical"),
    record.tags?.map((tag) => h("span.tag", tag)),
  ];
}

function card(title, note, ...content) {
  return h("section.card", h("div.card-head", h("h2", title), note && h("p", note)), content);
}

/** A table that scrolls sideways inside its card, by keyboard too. */
function dataTable(kind, label, headings, rows) {
  const head = h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading))));
  const region = { role: "region", "aria-label": label, tabindex: 0 };
  const table = h(`table.${kind}`, { "--columns": headings.length }, head, h("tbody", rows));
  return h("div.scroller", region, table);
}

function rowHeading(...content) {
  return h("th", { scope: "row" }, content);
}

function bulletList(items) {
  return items.length > 0 && h("ul.bullets", items.map((item) => h("li", item)));
}

function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

function asJson(value) {
  return JSON.stringify(value, null, 2);
}

function dropdown(label, options, value, onchoose) {
  const onchange = (event) => onchoose(event.target.value);
  const option = ([key, text]) =>
    h("option", { value: key, selected: key === value }, shorten(text, 60));
  return h("select", { "aria-label": label, onchange }, options.map(option));
}

/** Draws the first `step` items into `list`, and returns a button that draws more. */
function showMore(list, items, draw, step) {
  let shown = 0;
  const button = h("button.more", { onclick: extend });
  function extend() {
    list.append(...items.slice(shown, shown + step).map(draw));
    shown += step;
    button.textContent = `Show more (${formatValue(items.length - shown, "count")} left)`;
    button.hidden = shown >= items.length;
  }
  extend();
  return button;
}
