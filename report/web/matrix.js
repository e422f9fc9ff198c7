// Which rank sends to which, and how late.
import { fieldsOf, tableIn } from "./data.js";
import { choice, svg } from "./dom.js";
import { caption, Figure, panel, wholeRun } from "./figure.js";
import { count, counted, time } from "./format.js";
import { follow, state } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

const MARGIN = 48;
const CELL_MAX = 44;
const SIDE_MAX = 640;
const LABEL_PITCH = 30;

/** @type {Record<string, string>} */
const MEASURES = { late: "late_ns", bytes: "bytes", messages: "count" };

/**
 * @param {Figure} figure
 * @param {Fields[]} pairs
 * @param {string} key of the figure that shades the cells
 */
function draw(figure, pairs, key) {
  const ranks = [...new Set(pairs.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const side = Math.min(SIDE_MAX, state.width - MARGIN, CELL_MAX * ranks.length);
  const cell = side / ranks.length, most = d3.max(pairs, (pair) => pair[key]) || 1;
  const at = new Map(ranks.map((rank, i) => [rank, MARGIN + i * cell]));

  figure.reset(MARGIN + side, MARGIN + side);
  figure.draw(svg("rect", { class: "ground", x: MARGIN, y: MARGIN, width: side, height: side }),
    svg("text", { class: "faint", x: MARGIN, y: 14 }, "to"),
    svg("text", { class: "faint", x: 0, y: MARGIN - 8 }, "from"));
  for (const rank of ranks.filter((_, i) => i % Math.ceil(LABEL_PITCH / cell) === 0)) {
    const middle = Number(at.get(rank)) + cell / 2;
    figure.draw(svg("text", { class: "middle", x: middle, y: MARGIN - 8 }, String(rank)),
      svg("text", { class: "end", x: MARGIN - 8, y: middle + 4 }, String(rank)));
  }
  for (const pair of pairs) {
    figure.mark({
      describe: () => [`rank ${pair.from} to rank ${pair.to}`,
        `${counted(pair.count, "message")}, ${count(pair.bytes)} bytes`,
        pair.late_sender_ns !== null && `sent ${time(pair.late_sender_ns)} late`,
        pair.late_receiver_ns > 0 && `taken ${time(pair.late_receiver_ns)} late`],
    }, svg("rect", {
      x: Number(at.get(pair.to)), y: Number(at.get(pair.from)), width: cell, height: cell,
      style: `fill: var(--accent); fill-opacity: ${0.1 + (0.9 * pair[key]) / most}`,
    }));
  }
}

/** @param {View} view */
export function rankMatrix(view) {
  const table = tableIn(view, "messages"), pairs = fieldsOf(table);
  if (!table || !pairs.length) return null;

  for (const pair of pairs) pair.late_ns = pair.late_sender_ns + pair.late_receiver_ns;
  const figure = new Figure("Matrix of the messages between ranks");
  let measure = "late";
  follow(["width"], () => draw(figure, pairs, MEASURES[measure]));
  const buttons = choice("matrix", Object.keys(MEASURES), measure, (chosen) => {
    measure = chosen;
    draw(figure, pairs, MEASURES[measure]);
  });
  return panel("rank-matrix", wholeRun(), buttons, figure.element, caption(
    "A row is a sender and a column a receiver. A stronger cell has more. ",
    pairs.length < table.count && `It shows the latest ${pairs.length} of ${table.count} pairs.`));
}
