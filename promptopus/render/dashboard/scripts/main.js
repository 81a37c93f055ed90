// Starting the page, and drawing the view that the address names.

const VIEWS = {
  overview: { label: "Overview", draw: overviewView },
  cases: { label: "Cases", draw: casesView },
  case: { tab: "cases", draw: caseView },
  gate: { label: "Gate", draw: gateView, needs: (model) => model.report.gate },
  history: { label: "History", draw: historyView, needs: (model) => model.runs.length > 1 },
};

let shownModel;
let lastCaseId;

async function start() {
  restoreTheme();
  const { report, runs } = await unpack(byId("content-data").textContent);
  showReport(withSharedValues(report), runs);
  addEventListener("hashchange", drawView);
  addEventListener("keydown", handleKey);
}

function showReport(report, runs) {
  shownModel = buildModel(report, runs);
  const tabs = Object.entries(VIEWS).filter(([name, { label }]) => label && isAvailable(name));
  drawShell(shownModel, tabs.map(([name, { label }]) => [name, label]), showPicked);
  drawView();
}

function showPicked(report) {
  rememberRoute("overview");
  showReport(report, []);
}

function isAvailable(name) {
  const view = own(VIEWS, name);
  return Boolean(view && (!view.needs || view.needs(shownModel)));
}

function drawView() {
  const { view, params } = currentRoute();
  const name = isAvailable(view) ? view : "overview";
  const { draw, label, tab = name } = VIEWS[name];
  const main = byId("main");
  showNotice(null);
  replaceContent(main, draw(shownModel, params));
  document.title = dotted(label ?? params.id, shownModel.report.suiteName, "Promptopus");
  for (const link of document.querySelectorAll(".tabs a")) {
    link.setAttribute("aria-current", link.dataset.view === tab ? "page" : "false");
  }
  scrollTo(0, 0);
  // Coming back from a case, the keyboard goes on from that case's row.
  const row = [...main.querySelectorAll("[data-case]")].find((a) => a.dataset.case === lastCaseId);
  const target = main.querySelector("[data-focus]") ?? row;
  (target ?? main).focus({ preventScroll: true });
  if (target?.getBoundingClientRect().top > innerHeight * 0.7) {
    target.scrollIntoView({ block: row ? "center" : "start" });
  }
  lastCaseId = name === "case" ? params.id : undefined;
}
