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
  const arms =
    "M8 13c-1 4-5.5 5-6 1.5M10.5 14c0 4-1 7.5-4 7M13.5 14c0 4 1 7.5 4 7M16 13c1 4 5.5 5 6 1.5";
  return svg(
    "svg",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: arms }),
    svg("ellipse", { cx: 12, cy: 8.5, rx: 6.8, ry: 7 }),
    [9.4, 14.6].map((cx) => svg("circle", { cx, cy: 10, r: 1.3 })),
  );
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
  const notice = message && h("div.problem.error", icon("error"), h("p", message), dismiss);
  replaceContent(byId("notice"), notice);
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
