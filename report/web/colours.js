// One colour for each component and state, the same in every picture. style.css has the values.
import { data, fieldsOf, tableIn, viewNamed } from "./data.js";
import { html, svg } from "./dom.js";

const PALETTE_SIZE = 8;

/** Time off the CPU is also dotted, so that colour is never all that tells it apart. */
const OFF_CPU = ["preempted", "lock-wait", "io-wait", "sleep", "blocked"];

const GREY = ["[other]", "[scaler]"];

const ranked = [...new Set([
  ...(data.overview ? data.overview.states : [])
    .filter(({ name, kind }) => !OFF_CPU.includes(kind) && !GREY.includes(name))
    .map(({ name }) => name),
  ...fieldsOf(tableIn(viewNamed("summary"), "components")).map(({ name }) => name),
])];

/** @typedef {{ name: string, colour: string, dotted: boolean }} Paint */

/** @param {string | null} name */
export function componentColour(name) {
  const rank = ranked.indexOf(name);
  return rank >= 0 && rank < PALETTE_SIZE ? `var(--series-${rank})` : "var(--other)";
}

/**
 * @param {{ name: string, kind: string }} state
 * @returns {Paint}
 */
export function statePaint({ name, kind }) {
  const dotted = OFF_CPU.includes(kind);
  // An idle worker's wait is of the same kind as one for a lock, and must not look as alarming.
  const shade = name === "[thread wait]" ? "thread-wait" : kind;
  return { name, dotted, colour: dotted ? `var(--${shade})` : componentColour(name) };
}

/** @param {string} name of one of the overview's states */
export function paintOfState(name) {
  const known = data.overview && data.overview.states.find((state) => state.name === name);
  return statePaint(known || { name, kind: "unknown" });
}

/** For the page, once: what `fill: url(#dots)` refers to. */
export function patterns() {
  return svg("svg", { class: "patterns", "aria-hidden": "true" },
    svg("pattern", { id: "dots", width: 6, height: 6, patternUnits: "userSpaceOnUse" },
      svg("circle", { cx: 1.5, cy: 1.5, r: 0.9 }), svg("circle", { cx: 4.5, cy: 4.5, r: 0.9 })));
}

/**
 * A rectangle in a paint.
 * @param {{ x: number, y: number, width: number, height: number }} box
 * @param {Paint} paint
 * @param {number} opacity
 */
export function patch(box, { colour, dotted }, opacity = 1) {
  const plain = svg("rect", { ...box, style: `fill: ${colour}`, "fill-opacity": opacity });
  return dotted ? svg("g", {}, plain, svg("rect", { ...box, fill: "url(#dots)" })) : plain;
}

/** @param {Paint} paint */
export function swatch(paint) {
  return svg("svg", { class: "swatch", width: 12, height: 12, "aria-hidden": "true" },
    patch({ x: 0, y: 0, width: 12, height: 12 }, paint));
}

/** @param {string} name */
export function componentPaint(name) {
  return { name, colour: componentColour(name), dotted: false };
}

/** @param {Paint[]} paints */
export function legend(paints) {
  return html("ul", { class: "legend" },
    ...paints.map((paint) => html("li", {}, swatch(paint), paint.name)));
}
