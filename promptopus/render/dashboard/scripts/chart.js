// What every chart needs: its size, its axes and their ticks.

const CHART_MARGIN = { top: 30, right: 22, bottom: 30 };
const CHART_FONT_PIXELS = 12;

/** A chart is drawn again at each new width, so that its text keeps its size on a phone. */
function chart(label, height, draw) {
  const holder = h("div.chart", { "--height": `${height}px` });
  const observer = new ResizeObserver(([{ contentRect: { width } }]) => {
    if (!holder.isConnected) return observer.disconnect();
    const attributes = { width, height, role: "img", "aria-label": label };
    if (width) replaceContent(holder, svg("svg", attributes, draw(width, height)));
  });
  observer.observe(holder);
  return holder;
}

/** An axis is its ticks, their text, and each value's share of the way along it. */
function linearAxis(low, high, unit) {
  const rough = (high - low) / 7;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = rough && power * [1, 2, 5, 10].find((factor) => power * factor >= rough * 0.999);
  if (!step) return { ticks: [low], text: (value) => tickText(value, unit), share: () => 0.5 };
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const tick = (_, index) => Number(((first + index) * step).toPrecision(12));
  return {
    ticks: Array.from({ length: last - first + 1 }, tick),
    text: (value) => tickText(value, unit),
    share: (value) => (value / step - first) / (last - first),
  };
}

function logAxis(low, high, unit) {
  const [first, last] = [Math.log10(low) - 0.1, Math.log10(high) + 0.1];
  const factors = last - first > 2.2 ? [1] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(first); power <= last; power++) {
    ticks.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  }
  const share = (value) => (Math.log10(value) - first) / (last - first);
  return {
    ticks: ticks.filter((tick) => share(tick) >= 0 && share(tick) <= 1),
    text: (value) => tickText(value, unit),
    share,
    isLogarithmic: true,
  };
}

/** Ticks are round numbers, so they need no trailing zeros. */
function tickText(value, unit) {
  return formatValue(value, unit).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1");
}

function axisFor(values, unit) {
  const low = values.reduce((one, other) => Math.min(one, other));
  const high = values.reduce((one, other) => Math.max(one, other));
  if (unit === "percent") return linearAxis(Math.max(0, Math.min(low - 0.01, 0.9)), 1, unit);
  return low > 0 && high / low > 10 ? logAxis(low, high, unit) : linearAxis(0, high, unit);
}

function textWidth(text) {
  const context = (textWidth.context ??= document.createElement("canvas").getContext("2d"));
  context.font = `500 ${CHART_FONT_PIXELS}px ${getComputedStyle(document.body).fontFamily}`;
  return context.measureText(text).width;
}

/** The grid and tick labels, and the functions that place a value among them. */
function plotArea(width, height, xAxis, yAxis) {
  const left = Math.max(...yAxis.ticks.map((tick) => textWidth(yAxis.text(tick)))) + 12;
  const [right, bottom] = [width - CHART_MARGIN.right, height - CHART_MARGIN.bottom];
  const x = (value) => left + 10 + xAxis.share(value) * (right - left - 10);
  const y = (value) => bottom - yAxis.share(value) * (bottom - CHART_MARGIN.top);
  const levels = yAxis.ticks.map((tick) => [
    svg("line.gridline", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    svg("text.tick", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, yAxis.text(tick)),
  ]);
  let taken = -Infinity;
  const labels = xAxis.ticks.map((tick) => {
    const half = textWidth(xAxis.text(tick)) / 2;
    const centre = Math.min(Math.max(x(tick), half), width - half);
    if (centre - half < taken + 12) return null;
    taken = centre + half;
    const place = { x: centre, y: bottom + 21, "text-anchor": "middle" };
    return svg("text.tick", place, xAxis.text(tick));
  });
  const bounds = { left, right: width, top: 0, bottom: bottom + 6 };
  return { x, y, bounds, grid: [levels, labels] };
}
