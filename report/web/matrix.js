// Which rank sends to which, and how late.
import { fieldsOf, tableIn } from "./data.js";
import { choice, fitted, html, svg } from "./dom.js";
import { caption, Figure, panel, wholeRun } from "./figure.js";
import { count, counted, time } from "./format.js";
import { follow, state } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

const MARGIN = 48;
const CELL_MAX = 64;
const SIDE_MAX = 640;
const LABEL_PITCH = 30;

/** Ink is legible on cells up to this share of the strongest, and the paper's colour beyond. */
const PALE = 0.6;

/** @typedef {{ key: string, format: (figure: number) => string, about: string }} Measure */
/** @type {Record<string, Measure>} */
const MEASURES = {
  "Sent late": { key: "late_sender_ns", format: time, about: "of waiting for the sender" },
  "Taken late": { key: "late_receiver_ns", format: time, about: "of waiting for the receiver" },
  "Bytes": { key: "bytes", format: count, about: "bytes" },
  "Messages": { key: "count", format: count, about: "messages" },
};

/**
 * @param {Figure} figure
 * @param {Fields[]} pairs
 * @param {Measure} measure that shades the cells
 */
function draw(figure, pairs, { key, format }) {
  const ranks = [...new Set(pairs.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const side = Math.min(SIDE_MAX, state.width - MARGIN, CELL_MAX * ranks.length);
  const cell = side / ranks.length, most = d3.max(pairs, (pair) => pair[key]) || 1;
  const at = new Map(ranks.map((rank, i) => [rank, MARGIN + i * cell]));

  figure.reset(MARGIN + side, MARGIN + side);
  figure.draw(svg("rect", { class: "ground", x: MARGIN, y: MARGIN, width: side, height: side }),
    svg("text", { class: "faint", x: MARGIN, y: 14 }, "to rank"),
    svg("text", { class: "faint", x: 0, y: MARGIN - 8 }, "from"));
  for (const rank of ranks.filter((_, i) => i % Math.ceil(LABEL_PITCH / cell) === 0)) {
    const middle = Number(at.get(rank)) + cell / 2;
    figure.draw(svg("text", { class: "middle", x: middle, y: MARGIN - 8 }, String(rank)),
      svg("text", { class: "end", x: MARGIN - 8, y: middle + 4 }, String(rank)));
  }
  for (const pair of pairs) {
    const x = Number(at.get(pair.to)), y = Number(at.get(pair.from)), strength = pair[key] / most;
    const label = pair[key] === null ? "" : format(pair[key]);
    figure.mark({
      describe: () => [`rank ${pair.from} to rank ${pair.to}`,
        `${counted(pair.count, "message")}, ${count(pair.bytes)} bytes`,
        pair.late_sender_ns !== null && `sent ${time(pair.late_sender_ns)} late`,
        pair.late_receiver_ns > 0 && `taken ${time(pair.late_receiver_ns)} late`],
    }, svg("rect", {
      x, y, width: cell, height: cell,
      style: `fill: var(--accent); fill-opacity: ${0.1 + 0.9 * strength}`,
    }), svg("text", {
      class: "middle", x: x + cell / 2, y: y + cell / 2 + 4,
      style: `fill: var(${strength > PALE ? "--paper" : "--ink"})`,
    }, fitted(label, cell - 4) === label ? label : ""));
  }
}

/** @param {View} view */
export function rankMatrix(view) {
  const table = tableIn(view, "messages"), pairs = fieldsOf(table);
  if (!table || !pairs.length) return null;

  const figure = new Figure("Matrix of the messages between ranks"), scale = html("span", {});
  const total = (/** @type {string} */ name) => d3.sum(pairs, (pair) => pair[MEASURES[name].key]);
  const later = total("Taken late") > total("Sent late") ? "Taken late" : "Sent late";
  let chosen = total(later) > 0 ? later : "Bytes";
  const show = () => {
    const { key, format, about } = MEASURES[chosen];
    const most = d3.max(pairs, (pair) => pair[key]);
    draw(figure, pairs, MEASURES[chosen]);
    scale.textContent = most === undefined ? "This was not measured. "
      : `The strongest cell is ${format(most)} ${about}. `;
  };
  follow(["width"], show);
  const buttons = choice("matrix", Object.keys(MEASURES), chosen, (name) => {
    chosen = name;
    show();
  });
  return panel("rank-matrix", wholeRun(), html("div", { class: "controls" }, buttons),
    figure.element, caption("A row is a sender and a column a receiver. ", scale,
      pairs.length < table.count &&
        `It shows the ${pairs.length} of ${table.count} pairs with most lateness.`));
}
