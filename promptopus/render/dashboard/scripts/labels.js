// Naming the points of a chart without one name covering another.

const LABEL_DISTANCES = [10, 22, 36, 52, 70, 90, 115];
const LABEL_DIRECTIONS = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, 1], [-1, 1], [1, -1], [-1, -1]];
const MARKER_REACH = 6;

/** Each `{x, y, label}` gets the nearest free place, and a line to it when that is far. */
function pointLabels(points, bounds) {
  const taken = points.map((point) => boxAround(point, MARKER_REACH));
  const isFree = (box) => !taken.some((other) => overlaps(box, other));
  return points.map((point) => {
    const places = placesAround(point).filter((box) => isInside(box, bounds) && isFree(box));
    const box = places.find((place) => leaderTrail(point, place).every(isFree)) ?? places[0];
    if (!box) return null;
    taken.push(box, ...leaderTrail(point, box));
    const leader = { x1: point.x, y1: point.y, x2: box.x, y2: box.y };
    return [
      box.distance > LABEL_DISTANCES[0] && svg("line.leader", leader),
      svg("text.label", { x: box.left + 2, y: box.bottom - 4 }, point.label),
    ];
  });
}

function placesAround(point) {
  const [width, height] = [textWidth(point.label) + 4, CHART_FONT_PIXELS + 4];
  return LABEL_DISTANCES.flatMap((distance) =>
    LABEL_DIRECTIONS.map(([across, down]) => {
      const reach = distance / Math.hypot(across, down);
      const [x, y] = [point.x + across * reach, point.y + down * reach];
      const [left, top] = [x + ((across - 1) * width) / 2, y + ((down - 1) * height) / 2];
      return { x, y, distance, left, top, right: left + width, bottom: top + height };
    }),
  );
}

/** Small boxes along the line from a point to its label, so that nothing is put across it. */
function leaderTrail(point, { x, y, distance }) {
  const trail = [];
  for (let along = 2 * MARKER_REACH; along < distance; along += MARKER_REACH) {
    const between = (from, to) => from + ((to - from) * along) / distance;
    trail.push(boxAround({ x: between(point.x, x), y: between(point.y, y) }, 1));
  }
  return trail;
}

function boxAround({ x, y }, reach) {
  return { left: x - reach, right: x + reach, top: y - reach, bottom: y + reach };
}

function isInside(box, { left, right, top, bottom }) {
  return box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom;
}

function overlaps(one, { left, right, top, bottom }) {
  return one.left < right && left < one.right && one.top < bottom && top < one.bottom;
}
