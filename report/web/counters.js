// IPC and each miss rate, as a small chart of the busiest components.
import { drawBars } from "./bars.js";
import { componentPaint } from "./colours.js";
import { fieldsOf, tableIn } from "./data.js";
import { html } from "./dom.js";
import { caption, Figure, panel, wholeRun } from "./figure.js";
import { count, ratio } from "./format.js";
import { follow, state } from "./state.js";

const ROWS_MAX = 8;
const WIDTH_MIN = 330;

/**
 * @param {Column} column
 * @param {import("./data.js").Fields[]} rows
 */
function chart({ key, title }, rows) {
  const figure = new Figure(`${title} of each component`);
  const bars = rows.map((row) => {
    const error = row[`${key}.error`];
    const text = row[key] === null ? "-" : ratio(row[key]);
    const segments = [{ value: row[key] || 0, paint: componentPaint(row.name) }];
    return {
      name: row.name,
      bars: [{ text, error, segments }],
      describe: () => [row.name, `${title} ${text}${error ? ` ±${ratio(error)}` : ""}`],
    };
  });
  follow(["width"], () => drawBars(figure, bars,
    Math.floor(state.width / Math.max(1, Math.floor(state.width / WIDTH_MIN))), count));
  return html("div", {}, html("h3", {}, title), figure.element);
}

/** @param {View} view */
export function counterCharts(view) {
  const table = tableIn(view, "components");
  const rows = fieldsOf(table).filter(({ ipc }) => ipc !== null)
    .sort((a, b) => b.share - a.share).slice(0, ROWS_MAX);
  if (!table || !rows.length) return null;

  const columns = table.columns.filter(({ key }) => (
    (key === "ipc" || key.endsWith("_mpki")) && rows.some((row) => row[key] !== null)));
  return panel("counter-charts", wholeRun(),
    html("div", { class: "multiples" }, ...columns.map((column) => chart(column, rows))),
    caption("A whisker is a 95% interval."));
}
