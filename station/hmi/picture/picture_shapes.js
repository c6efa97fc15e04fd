// The geometry of shapes: their paths on screen, their handles, and what a drag makes of them.

export const TONES = {
  plain: { colour: "#ffffff", width: 2 },
  faint: { colour: "#d9dde1", width: 1, dash: "5 5" },
  found: { colour: "#5fd8f0", width: 2 },
  warning: { colour: "#ffb81c", width: 2.5, dash: "12 5" },
  bad: { colour: "#ff5147", width: 3.5 },
  mask: { colour: "#d9dde1", width: 1.5, hatched: true },
};
const ROOM_FOR_SIDE_HANDLES = 120;
const HANDLES_APART = 72; // on a smaller box they stand off, so that a finger finds each, and the box between them
const LABEL_HEIGHT = 20;

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const closed = (points) => `M${points.join("L")}Z`;
const ring = ([x, y], a, b = a) => `M${x - a},${y}a${a},${b} 0 1 0 ${2 * a},0a${a},${b} 0 1 0 ${-2 * a},0`;
export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);

// Counter-clockwise on screen.
function turned([x, y], degrees, [u, v] = [0, 0]) {
  const [cos, sin] = [Math.cos, Math.sin].map((f) => f((degrees * Math.PI) / 180));
  return [u + cos * (x - u) + sin * (y - v), v + cos * (y - v) - sin * (x - u)];
}

export function bounds({ kind, angle_deg }, points) {
  if (angle_deg) {
    const [[x, y], [u, v]] = points;
    return bounds({}, [[x, y], [u, y], [u, v], [x, v]].map((corner) => turned(corner, angle_deg, middle(points))));
  }
  if (kind === "circle") {
    const [[x, y], r] = [points[0], distance(...points)];
    return [x - r, y - r, x + r, y + r];
  }
  const [xs, ys] = [points.map((p) => p[0]), points.map((p) => p[1])];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

// Everything is in screen pixels here. A box's path is upright, and its element is turned.
export function path({ kind, ellipse, hole }, points) {
  const [[x, y], [u, v] = []] = points;
  if (kind === "box") {
    const [i, j] = middle(points);
    const outline = (a, b) => (ellipse ? ring([i, j], a, b) : `M${i - a},${j - b}h${2 * a}v${2 * b}h${-2 * a}Z`);
    return (hole ? [1, hole] : [1]).map((share) => outline(share * Math.abs(u - i), share * Math.abs(v - j))).join("");
  }
  if (kind === "outline") return closed(points);
  if (kind === "circle") return ring(points[0], distance(...points));
  if (kind === "point") return `${ring([x, y], 8)}M${x - 16},${y}h13m6,0h13M${x},${y - 16}v13m0,6v13`;
  if (kind === "line") return `M${x},${y}L${u},${v}`;
  const [angle, length] = [Math.atan2(v - y, u - x), Math.min(12, distance(...points) / 2)];
  const barb = (turn) => [u - length * Math.cos(angle + turn), v - length * Math.sin(angle + turn)];
  return `M${x},${y}L${u},${v}M${barb(0.45)}L${u},${v}L${barb(-0.45)}`;
}

// A handle names the points whose x and y follow it. One that names none moves the whole shape.
export function handles({ kind, angle_deg }, points) {
  if (kind === "point") return [];
  if (kind !== "box") {
    const sides = kind === "outline" ? points.map((at, index) => [points.at(index - 1), at]) : [];
    const splits = sides.map((side, index) => ({ at: middle(side), x: index, y: index, split: true }));
    const corners = points.map((at, index) => ({ at, x: index, y: index }));
    return [...splits.filter(({ x }) => distance(...sides[x]) >= ROOM_FOR_SIDE_HANDLES), ...corners];
  }
  const half = (axis) => Math.max(HANDLES_APART, Math.abs(points[1][axis] - points[0][axis])) / 2;
  const along = (axis, index) => middle(points)[axis] + (index === undefined ? 0 : (2 * index - 1) * half(axis));
  const found = angle_deg == null ? [] : [{ at: [along(0, 1) + 48, along(1)], turn: true }];
  const roomy = (axis) => Math.abs(points[1][axis] - points[0][axis]) >= ROOM_FOR_SIDE_HANDLES;
  for (const x of roomy(0) ? [0, undefined, 1] : [0, 1]) {
    for (const y of roomy(1) ? [0, undefined, 1] : [0, 1]) {
      if (x !== undefined || y !== undefined) found.push({ at: [along(0, x), along(1, y)], x, y });
    }
  }
  return found.map((handle) => ({ ...handle, at: turned(handle.at, angle_deg ?? 0, middle(points)) }));
}

// Labels stay in sight while their shape is, and step aside for each other.
export function placeLabels(drawn, [width, height]) {
  const placed = [];
  for (const shape of drawn.filter((one) => one.label)) {
    const { label, kind, screen, look } = shape;
    const [left, top, right, bottom] = bounds(shape, screen);
    if (right < 0 || bottom < 0 || left > width || top > height) continue;
    const peak = kind === "outline" ? screen.reduce((a, b) => (b[1] < a[1] - 1 ? b : a))[0] : left;
    const reach = 8 * label.length + 10;
    const x = clamp(kind === "point" ? left + 14 : peak, 0, Math.max(0, width - reach));
    let y = Math.max(0, kind === "point" ? top + 10 : top - LABEL_HEIGHT - 3);
    const clash = (other) => x < other.x + other.reach && other.x < x + reach && Math.abs(other.y - y) < LABEL_HEIGHT;
    for (let tries = 0; tries < 4 && placed.some(clash); tries++) y += LABEL_HEIGHT + 1;
    placed.push({ label, x, y, reach, colour: look.colour });
  }
  return placed;
}

// From here on, in image pixels. A box lies on the edges of pixels, and all else on their centres.
export function snapped(kind, point, size) {
  const edge = kind === "box" ? 0.5 : 0;
  return point.map((value, axis) => clamp(Math.round(value + edge) - edge, -edge, size[axis] - 1 + edge));
}

const shifted = (points, [u, v]) => points.map(([x, y]) => [x + u, y + v]);

export function dragged(shape, handle, from, to, size) {
  const { kind, angle_deg } = shape;
  const [centre, by] = [middle(shape.points), [to[0] - from[0], to[1] - from[1]]];
  if (handle.turn) return { ...shape, angle_deg: Math.round((Math.atan2(centre[1] - to[1], to[0] - centre[0]) * 180) / Math.PI) };
  if (handle.x === undefined && handle.y === undefined) {
    const [edge, box] = [kind === "box" ? 0.5 : 0, bounds(shape, shape.points)];
    const room = (axis) => [Math.min(0, -edge - box[axis]), Math.max(0, size[axis] - 1 + edge - box[axis + 2])];
    const step = by.map((value, axis) => clamp(Math.round(value), ...room(axis).map(Math.trunc)));
    return { ...shape, points: shifted(shape.points, step) };
  }
  const [along, before] = [turned(by, -(angle_deg ?? 0)), [...shape.points]];
  if (handle.split) before.splice(handle.x, 0, middle([before.at(handle.x - 1), before[handle.x]]).map(Math.round));
  const points = before.map(([x, y], index) => {
    const [u, v] = snapped(kind, [x + along[0], y + along[1]], size);
    return [index === handle.x ? u : x, index === handle.y ? v : y];
  });
  if (!angle_deg) return { ...shape, points };
  const [upright, wanted] = [middle(points), turned(middle(points), angle_deg, centre)]; // so the far side stays put
  return { ...shape, points: shifted(points, [0, 1].map((axis) => Math.round(wanted[axis] - upright[axis]))) };
}

export function hasExtent({ kind, points }) {
  const [left, top, right, bottom] = bounds({ kind }, points);
  return kind === "point" || (kind === "box" ? right > left && bottom > top : right > left || bottom > top);
}

export function smallestAround(shapes, [x, y]) {
  const around = shapes
    .map((shape) => ({ key: shape.key, box: bounds(shape, shape.points) }))
    .filter(({ key, box }) => key && box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]);
  const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
  return around.sort((a, b) => area(a) - area(b))[0]?.key ?? null;
}
