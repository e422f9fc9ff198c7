// The devices' lanes through the run, with a block for each kernel and copy.
import { bottomAxis } from "./axes.js";
import { legend, patch } from "./colours.js";
import { fieldsOf, tableIn } from "./data.js";
import { svg } from "./dom.js";
import { caption, Figure, panel } from "./figure.js";
import { instant, share, time } from "./format.js";
import { sliceNs } from "./range.js";
import { follow, state } from "./state.js";
import { gutter } from "./timeline.js";

/** @typedef {import("./data.js").Fields} Fields */
/** @typedef {import("./colours.js").Paint} Paint */

const ROW = 24;
const COLOURS = 8;
const LETTER_WIDTH = 7;
const FAINTEST = 0.25;

/**
 * The names with most time get the colours. Copies are dotted.
 * @param {Fields[]} blocks
 * @returns {Paint[]}
 */
function paintsOf(blocks) {
  /** @type {Map<string, { ns: number, dotted: boolean }>} */
  const sums = new Map();
  for (const { name, component, busy_ns } of blocks) {
    const sum = sums.get(name) || { ns: 0, dotted: component === "[copy]" };
    sums.set(name, { ...sum, ns: sum.ns + busy_ns });
  }
  return [...sums].sort((a, b) => b[1].ns - a[1].ns).map(([name, { dotted }], rank) => (
    { name, dotted, colour: rank < COLOURS ? `var(--series-${rank})` : "var(--other)" }));
}

/**
 * @param {string} text
 * @param {number} width
 */
function fitted(text, width) {
  const letters = Math.floor((width - 8) / LETTER_WIDTH);
  if (text.length <= letters) return text;
  return letters > 3 ? `${text.slice(0, letters - 1)}…` : "";
}

/** @param {Fields} block */
function describe({ name, single, from_ns, to_ns, busy_ns }) {
  const length = `${time(to_ns - from_ns)} from ${time(from_ns)}`;
  return single ? [name, length]
    : [`Mostly ${name}`, `Busy for ${share(busy_ns / (to_ns - from_ns))} of ${length}`];
}

/**
 * @param {Figure} figure
 * @param {Fields[]} blocks
 * @param {Map<string, Paint>} paints
 */
function drawLanes(figure, blocks, paints) {
  const [from, to] = state.range ? [state.range.first, state.range.end].map(sliceNs)
    : [Math.min(...blocks.map((block) => block.from_ns)),
      Math.max(...blocks.map((block) => block.to_ns))];
  const x = d3.scaleLinear([from, to], [gutter(), state.width - 24]).clamp(true);
  const several = blocks.some(({ pid }) => pid !== blocks[0].pid);
  /** @param {Fields} block */
  const laneOf = ({ lane, pid }) => (several ? `${pid}: ${lane}` : lane);
  const lanes = [...new Set(blocks.map(laneOf))];

  figure.reset(state.width, ROW * lanes.length + 24);
  figure.draw(bottomAxis(x, ROW * lanes.length, (ns) => instant(ns, (to - from) / 100)),
    ...lanes.map((lane, row) => (
      svg("text", { class: "lane", x: 0, y: ROW * row + 16 }, fitted(lane, gutter())))));
  for (const block of blocks.filter(({ from_ns, to_ns }) => to_ns > from && from_ns < to)) {
    const box = { x: x(block.from_ns), y: ROW * lanes.indexOf(laneOf(block)) + 1,
      width: Math.max(1, x(block.to_ns) - x(block.from_ns) - 1), height: ROW - 2 };
    const busy = block.busy_ns / (block.to_ns - block.from_ns);
    figure.mark({ describe: () => describe(block) },
      patch(box, /** @type {Paint} */ (paints.get(block.name)), Math.max(FAINTEST, busy)),
      svg("text", { x: box.x + 4, y: box.y + 15 }, fitted(block.name, box.width)));
  }
}

/** @param {View} view */
export function deviceLanes(view) {
  const blocks = fieldsOf(tableIn(view, "blocks"));
  if (!blocks.length) return null;
  const about = "What each lane of a device ran";
  const figure = new Figure(about);
  const paints = paintsOf(blocks);
  follow(["range", "width"], () => (
    drawLanes(figure, blocks, new Map(paints.map((paint) => [paint.name, paint])))));
  return panel("device-lanes", figure.element, legend(paints.slice(0, COLOURS)),
    caption(`${about}; where it is blank, the lane was idle. `,
      paints.some(({ dotted }) => dotted) && "Copies are dotted. ",
      blocks.some(({ single }) => !single) &&
        "A pale block joins brief operations, with gaps between them."));
}
