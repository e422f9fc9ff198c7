// What the two overviews share: sums over the cells, the time axis, and choosing a range.
import { change } from "./address.js";
import { bottomAxis } from "./axes.js";
import { swatch } from "./colours.js";
import { html, svg } from "./dom.js";
import { instant, share } from "./format.js";
import { sliceNs } from "./range.js";
import { isNarrow, state } from "./state.js";

const DRAG_MIN = 5;

/** Room to the left of both pictures, so that their times line up. */
export function gutter() {
  return Math.min(230, Math.round(state.width / (isNarrow() ? 3.3 : 4)));
}

/**
 * The mean number of threads in each state, over some rows and slices.
 * @param {Overview} overview
 * @param {{ firstRow: number, rows: number }} node
 * @param {SliceRange} range
 */
export function threadsByState({ cells, cellScale, slices, states }, { firstRow, rows }, range) {
  const sums = states.map(() => 0);
  for (let row = firstRow; row < firstRow + rows; row++) {
    const end = (row * slices + range.end) * states.length;
    for (let i = (row * slices + range.first) * states.length; i < end; i++) {
      sums[i % states.length] += cells[i];
    }
  }
  return sums.map((sum) => sum / cellScale / (range.end - range.first));
}

/**
 * A tooltip's lines on the main states.
 * @param {number[]} amounts
 * @param {import("./colours.js").Paint[]} paints
 */
export function mixture(amounts, paints) {
  const all = d3.sum(amounts);
  return d3.range(amounts.length).filter((i) => amounts[i] > all / 200)
    .sort((a, b) => amounts[b] - amounts[a])
    .map((i) => html("span", {}, swatch(paints[i]),
      `${share(amounts[i] / all)} ${paints[i].name}`));
}

/**
 * A partition's blocks.
 * @param {Overview} overview
 * @param {Partition} partition
 */
export function blocksOf({ dominanceScale }, { blocks }) {
  return d3.range(blocks.length / 5).map((i) => {
    const [node, first, end, dominant, dominance] = blocks.slice(5 * i, 5 * i + 5);
    return { node, first, end, dominant, dominance: dominance / dominanceScale };
  });
}

/**
 * From slices to positions, for the selected range.
 * @param {Overview} overview
 */
export function sliceScale({ slices }) {
  const { first, end } = state.range || { first: 0, end: slices };
  return d3.scaleLinear([first, end], [gutter(), state.width - 24]);
}

/**
 * Where the part of a range that is in view lies; null if none is.
 * @param {d3.Scale} x
 * @param {SliceRange} range
 */
export function extent(x, range) {
  const [first, end] = x.domain();
  const left = x(Math.max(first, range.first)), right = x(Math.min(end, range.end));
  return right > left ? { x: left, width: right - left } : null;
}

/**
 * @param {d3.Scale} x
 * @param {number} y
 */
export function timeAxis(x, y) {
  const [from, to] = x.domain().map(sliceNs);
  return bottomAxis(d3.scaleLinear([from, to], x.range()), y,
    (ns) => instant(ns, (to - from) / 100));
}

/**
 * @param {Overview} overview
 * @param {SliceRange} range
 */
export function selectRange({ slices }, { first, end }) {
  change({ range: first > 0 || end < slices ? { first, end } : null });
}

/**
 * Lets a drag across a figure select a range.
 * @param {Overview} overview
 * @param {SVGSVGElement} element
 */
export function selectByDragging(overview, element) {
  const band = svg("rect", { class: "selection", y: 0, height: "100%" });
  const position = (/** @type {PointerEvent} */ event) => (
    event.clientX - element.getBoundingClientRect().left);
  let origin = NaN;

  /** @param {PointerEvent} event */
  function dragged(event) {
    const x = sliceScale(overview), [least, most] = x.domain();
    const [from, to] = [origin, position(event)].map(x.invert).sort((a, b) => a - b);
    return { first: Math.max(least, Math.floor(from)), end: Math.min(most, Math.ceil(to)) };
  }

  element.classList.add("draggable");
  element.addEventListener("pointercancel", () => band.remove());
  element.addEventListener("pointerdown", (event) => {
    origin = event.button === 0 && position(event) >= gutter() ? position(event) : NaN;
  });
  element.addEventListener("pointermove", (event) => {
    if (!event.buttons || !(Math.abs(position(event) - origin) >= DRAG_MIN)) return;
    const place = extent(sliceScale(overview), dragged(event));
    if (!place) return;
    element.setPointerCapture(event.pointerId);
    band.setAttribute("x", String(place.x));
    band.setAttribute("width", String(place.width));
    element.append(band);
  });
  element.addEventListener("pointerup", (event) => {
    const range = band.isConnected && dragged(event);
    band.remove();
    origin = NaN;
    if (range && range.first < range.end) selectRange(overview, range);
  });
}
