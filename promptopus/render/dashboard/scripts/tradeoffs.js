// Cases passed against cost and against latency, with the best trade-offs marked.

function tradeOffs(summaries) {
  const { meanCost, metrics } = DEFINITIONS;
  return h(
    "div.pair",
    tradeOffCard("Quality against cost", meanCost, summaries),
    tradeOffCard("Quality against latency", metrics.p50, summaries),
  );
}

function tradeOffCard(title, metric, summaries) {
  const all = summaries.map((summary) => ({
    name: summary.providerName,
    price: metricValue(metric, summary),
    quality: summary.casePassRate,
  }));
  const points = all.filter((point) => point.price !== null);
  const unknown = all.filter((point) => point.price === null).map((point) => point.name);
  const missing =
    unknown.length > 0 &&
    h("p.caption", `Not plotted, as the figure is unknown: ${unknown.join(", ")}.`);
  if (!points.length) return card(title, metric.label, missing);
  const best = bestTradeOffs(points);
  const xAxis = axisFor(points.map((point) => point.price), metric.unit);
  const names = best.map((point) => point.name).join(", ");
  const draw = (width, height) => scatter(points, best, xAxis, metric, width, height);
  return card(
    title,
    `Cases passed by ${metric.label.toLowerCase()}${xAxis.isLogarithmic ? ", log scale" : ""}`,
    chart(title, summaries.length > 5 ? 380 : 260, draw),
    h("p.caption", h("strong", "◆ Best trade-offs: "), names),
    missing,
  );
}

/** The points that no other beats on one figure without losing on the other, cheapest first. */
function bestTradeOffs(points) {
  const beats = (one, other) =>
    one.price <= other.price &&
    one.quality >= other.quality &&
    (one.price < other.price || one.quality > other.quality);
  return points
    .filter((point) => !points.some((other) => beats(other, point)))
    .sort((one, other) => one.price - other.price);
}

function scatter(points, best, xAxis, metric, width, height) {
  const yAxis = axisFor(points.map((point) => point.quality), "percent");
  const { x, y, bounds, grid } = plotArea(width, height, xAxis, yAxis);
  const place = ({ price, quality, name }) => ({
    x: x(price),
    y: y(quality),
    label: shorten(name, 24),
  });
  const marker = (point) => {
    const at = place(point);
    const figures = [formatValue(point.quality, "percent"), formatValue(point.price, metric.unit)];
    const tip = svg("title", dotted(point.name, ...figures));
    return best.includes(point)
      ? svg("path.point.best", { d: `M${at.x} ${at.y - 7.5}l7.5 7.5-7.5 7.5-7.5-7.5z` }, tip)
      : svg("circle.point", { cx: at.x, cy: at.y, r: 5 }, tip);
  };
  const others = points.filter((point) => !best.includes(point));
  return [
    grid,
    svg("polyline.frontier", { points: best.map(place).map((at) => `${at.x},${at.y}`).join(" ") }),
    pointLabels([...best, ...others].map(place), bounds),
    [...others, ...best].map(marker),
  ];
}
