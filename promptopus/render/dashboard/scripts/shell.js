// What surrounds every view: the tabs, the file picker, the theme and the footer.

function drawShell(model, tabs, onreport) {
  const tab = ([view, label], index) =>
    h("a", { href: linkTo(view), "data-view": view, "aria-keyshortcuts": index + 1 }, label);
  replaceContent(
    byId("header"),
    h("span.brand", logo(), "Promptopus"),
    h("nav.tabs", { "aria-label": "Views" }, tabs.map(tab)),
    h("div.actions", filePicker(onreport), h("button", { onclick: switchTheme }, "Theme")),
  );
  const keys = [
    [["/"], "search"],
    [["←", "↑", "↓", "→"], "move in the grid"],
    [["j", "k"], "next and previous case"],
    [["Esc"], "back to the grid"],
  ];
  replaceContent(
    byId("footer"),
    h("span", `Run with Promptopus ${model.report.meta.promptopusVersion}`),
    keys.map(([names, effect]) => h("span.keys", names.map((name) => h("kbd", name)), effect)),
  );
}

function logo() {
  const body = "M4 11a8 8 0 0 1 16 0v8a2 2 0 0 1-4 0 2 2 0 0 1-4 0 2 2 0 0 1-4 0 2 2 0 0 1-4 0z";
  const eyes = [9, 15].map((cx) => svg("circle", { cx, cy: 11.5, r: 1.6 }));
  return svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: body }), eyes);
}

function filePicker(onreport) {
  const input = h("input", { type: "file", accept: ".json", hidden: true, onchange: read });
  async function read() {
    const [file] = input.files;
    if (!file) return;
    try {
      onreport(parseReport(await file.text()));
    } catch (error) {
      showNotice(`${file.name}: ${error.message}`);
    }
    // Otherwise picking the same file again, once mended, would raise no event.
    input.value = "";
  }
  return [h("button", { onclick: () => input.click() }, "Open report…"), input];
}

function showNotice(message) {
  const dismiss = h("button", { onclick: () => showNotice(null) }, "Dismiss");
  replaceContent(byId("notice"), message && h("div.problem.error", icon("error"), h("p", message), dismiss));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem("promptopus-theme", dataset.theme));
}

function restoreTheme() {
  const theme = withStorage((storage) => storage.getItem("promptopus-theme"));
  if (theme) document.documentElement.dataset.theme = theme;
}

/** A sandboxed page, as CI servers show them, may not use storage. It then forgets the theme. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
