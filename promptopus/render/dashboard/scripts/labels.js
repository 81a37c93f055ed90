// Naming the points of a chart without one name covering another.

const LABEL_DISTANCES = [10, 22, 36, 52, 70, 90];
const LABEL_DIRECTIONS = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, 1], [-1, 1], [1, -1], [-1, -1]];

/** Each `{x, y, label}` gets the nearest free place, and a line to it when that is far. */
function pointLabels(points, bounds) {
  const taken = points.map(({ x, y }) => ({ left: x - 7, right: x + 7, top: y - 7, bottom: y + 7 }));
  return points.map((point) => {
    const places = placesAround(point).filter((box) => isInside(box, bounds));
    const box = places.find((place) => !taken.some((other) => overlaps(place, other)));
    if (!box) return null;
    taken.push(box);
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

function isInside(box, { left, right, top, bottom }) {
  return box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom;
}

function overlaps(one, { left, right, top, bottom }) {
  return one.left < right && left < one.right && one.top < bottom && top < one.bottom;
}
