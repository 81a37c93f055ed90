function start() {
  const { suiteName, providers } = embedded("report");
  const row = (metric) =>
    h("tr", h("th", metric.label), providers.map((s) => h("td", metricText(metric, s))));
  const head = h("tr", h("td"), providers.map((s) => h("th", s.providerName)));
  replaceContent(byId("main"), h("h1", suiteName), h("table", head, shownMetrics(providers).map(row)));
}
