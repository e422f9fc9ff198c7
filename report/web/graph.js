// Boxes joined by arrows that are as thick as their weight.
import { fitted, svg, textWidth } from "./dom.js";
import { layOut } from "./layers.js";
import { matches, state } from "./state.js";

/** @typedef {import("./figure.js").Mark} Mark */
/** @typedef {import("./layers.js").Slot} Slot */
/** @typedef {Mark & { label: string, chosen?: boolean }} Part */
/** @typedef {Part & { id: string, detail: string, colour: string, share: number }} Box */
/** @typedef {Part & import("./layers.js").Link & { urgent?: boolean, pale?: boolean }} Arrow */

const BOX_HEIGHT = 50;
const BOX_WIDTH_MAX = 190;
const PITCH_MIN = 190;
const PITCH_MAX = 380;
const THICKEST = 14;
/** Only arrows with this share of the heaviest one's weight are labelled. */
const LABELLED = 0.01;

/**
 * Where each arrow meets each box, spread along its side so that none hides another.
 * @param {{ slots: Slot[] }[]} routes
 * @param {number} side 0 for the routes' left ends, 1 for their right
 */
function ports(routes, side) {
  const at = (/** @type {Slot[]} */ slots, /** @type {number} */ inward) => (
    slots[side ? slots.length - 1 - inward : inward]);
  /** @type {Map<object, number>} */
  const ys = new Map();
  for (const [slot, group] of d3.group(routes, ({ slots }) => at(slots, 0))) {
    group.sort((a, b) => at(a.slots, 1).y - at(b.slots, 1).y).forEach((route, i) => {
      ys.set(route, slot.y + ((i + 0.5) / group.length - 0.5) * (BOX_HEIGHT - 4));
    });
  }
  return ys;
}

/**
 * @param {import("./figure.js").Figure} figure
 * @param {Arrow} arrow
 * @param {number[][]} points from left to right
 * @param {{ thickness: number, backward: boolean }} look
 */
function drawArrow(figure, arrow, points, { thickness, backward }) {
  const head = 4 + thickness / 2, reach = (backward ? -1 : 1) * (head + 4);
  const end = points[backward ? 0 : points.length - 1], [x, y] = end;
  end[0] -= reach;
  const d = points.map(([px, py], i) => {
    if (!i) return `M${px},${py}`;
    const middle = (px + points[i - 1][0]) / 2;
    return `C${middle},${points[i - 1][1]} ${middle},${py} ${px},${py}`;
  }).join("");
  const group = figure.mark(arrow,
    svg("path", { class: "reach", d }),
    svg("path", { class: "shaft", d, "stroke-width": thickness }),
    svg("path", { class: "head", d: `M${x},${y}l${-reach},${-head}v${2 * head}z` }));
  group.classList.add("arrow");
  group.classList.toggle("chosen", Boolean(arrow.chosen));
  group.classList.toggle("urgent", Boolean(arrow.urgent));
  group.classList.toggle("pale", Boolean(arrow.pale));
  return /** @type {SVGPathElement} */ (group.firstChild);
}

/**
 * Labels each arrow at a place along it that no heavier arrow's label has taken.
 * @param {import("./figure.js").Figure} figure
 * @param {{ label: string, path: SVGPathElement }[]} labels heaviest first
 */
function drawLabels(figure, labels) {
  /** @type {DOMPoint[]} */
  const taken = [];
  for (const { label, path } of labels) {
    const spot = [0.5, 0.62, 0.38, 0.74, 0.26]
      .map((along) => path.getPointAtLength(along * path.getTotalLength()))
      .find(({ x, y }) => taken.every((at) => Math.abs(at.x - x) > 64 || Math.abs(at.y - y) > 16));
    if (!spot) continue;
    taken.push(spot);
    const width = textWidth(label) + 10;
    figure.draw(
      svg("rect", { class: "pill", x: spot.x - width / 2, y: spot.y - 8, width, height: 16 }),
      svg("text", { class: "middle", x: spot.x, y: spot.y + 4 }, label));
  }
}

/**
 * @param {import("./figure.js").Figure} figure
 * @param {Box} box
 * @param {{ x: number, y: number, width: number }} place
 */
function drawBox(figure, box, { x, y, width }) {
  const inner = width - 20;
  const group = figure.mark(box,
    svg("rect", { class: "box", x, y, width, height: BOX_HEIGHT, rx: 5 }),
    svg("text", { x: x + 10, y: y + 17 }, fitted(box.label, inner)),
    svg("text", { class: "faint", x: x + 10, y: y + 33 }, fitted(box.detail, inner)),
    svg("rect", { class: "ground", x: x + 10, y: y + 39, width: inner, height: 4 }),
    svg("rect", {
      x: x + 10, y: y + 39, width: Math.max(3, inner * box.share), height: 4,
      style: `fill: ${box.colour}`,
    }));
  group.classList.toggle("chosen", Boolean(box.chosen));
  group.classList.toggle("found", Boolean(state.search) && matches([box.label]));
}

/**
 * It may be wider than the page, so that names stay legible: put the figure in a scroller.
 * @param {import("./figure.js").Figure} figure
 * @param {Box[]} boxes
 * @param {Arrow[]} arrows between different boxes
 */
export function drawGraph(figure, boxes, arrows) {
  const { nodes, routes, columns, height } = layOut(boxes.map(({ id }) => id), arrows,
    ({ id }) => (id === null ? 22 : BOX_HEIGHT + 22));
  const room = Math.max(state.width, (columns - 0.4) * PITCH_MIN);
  const width = Math.min(BOX_WIDTH_MAX, (0.6 * room) / (columns - 0.4));
  const pitch = Math.min(PITCH_MAX, (room - width - 4) / Math.max(1, columns - 1));
  const left = (/** @type {Slot} */ { column }) => 2 + column * pitch;
  const heaviest = d3.max(arrows, ({ weight }) => weight) || 1;
  const thickness = d3.scaleLinear([0, heaviest], [1, THICKEST]);
  const starts = ports(routes, 0), ends = ports(routes, 1);

  figure.reset(room, height);
  const labels = routes.sort((a, b) => b.link.weight - a.link.weight).map((route) => {
    const { link, slots, backward } = route;
    const points = [
      [left(slots[0]) + width, Number(starts.get(route))],
      ...slots.slice(1, -1).flatMap((slot) => [[left(slot), slot.y], [left(slot) + width, slot.y]]),
      [left(slots[slots.length - 1]), Number(ends.get(route))],
    ].map(([x, y]) => [x, y + height / 2]);
    const path = drawArrow(figure, link, points, { thickness: thickness(link.weight), backward });
    return { ...link, path };
  });
  drawLabels(figure, labels.filter(({ weight }) => weight >= LABELLED * heaviest));
  for (const box of boxes) {
    const slot = /** @type {Slot} */ (nodes.get(box.id));
    drawBox(figure, box, { x: left(slot), y: slot.y + (height - BOX_HEIGHT) / 2, width });
  }
}
