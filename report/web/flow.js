// The flow between components as a graph. A box or an arrow opens into its calls.
import { componentColour } from "./colours.js";
import { data, fieldsOf, tableIn, viewNamed } from "./data.js";
import { fill } from "./dom.js";
import { caption, Figure, panel, scroller } from "./figure.js";
import { counted, time } from "./format.js";
import { drawGraph } from "./graph.js";
import { inRange } from "./range.js";
import { follow, state } from "./state.js";
import { sortableTable } from "./table.js";

/** @typedef {import("./data.js").Fields} Fields */
/** @typedef {{ from: string, to: string | null }} Opened an arrow; with no `to`, a box */

const BOXES_MAX = 12;
const ARROWS_MAX = 20;
/** A component with less of the time than this gets a box only for a flow that has more. */
const SHARE_MIN = 0.002;

/**
 * The dearest flows that the limits allow, and the components that they or their own time bring.
 * @param {Fields[]} flows
 * @param {Fields[]} components
 */
function dearest(flows, components) {
  const all = d3.sum(components, (row) => row.self_ns);
  const names = new Set(components.filter((row) => row.self_ns >= SHARE_MIN * all)
    .slice(0, BOXES_MAX / 2).map((row) => row.name));
  const kept = flows.filter(({ caller, callee, total_ns }) => {
    const room = total_ns !== null && total_ns < SHARE_MIN * all ? names.size : BOXES_MAX;
    const fits = new Set([...names, caller, callee]).size <= room;
    if (fits) names.add(caller).add(callee);
    return fits && caller !== callee;
  }).slice(0, ARROWS_MAX);
  return { names: [...names], kept };
}

/**
 * @param {Fields} row
 * @param {string} key
 */
function timeIn(row, key) {
  return row[key] === null ? "not timed" : (row[`${key}.estimated`] ? "~" : "") + time(row[key]);
}

/** @param {Opened} opened */
function callsOf({ from, to }) {
  const table = /** @type {Table} */ (inRange(tableIn(viewNamed("calls"), "calls")));
  const fields = fieldsOf(table);
  const rows = table.rows.filter((_, i) => {
    const { caller, callee } = fields[i];
    return to === null ? caller === from || callee === from : caller === from && callee === to;
  });
  const title = to === null ? `Calls to and from ${from}` : `Calls from ${from} to ${to}`;
  return {
    table: { ...table, key: "opened", title, rows, count: rows.length },
    cut: Boolean(state.range && data.sheets),
  };
}

/** @param {View} view */
export function flowGraph(view) {
  const figure = new Figure("Graph of the calls between components");
  const note = caption();
  /** @type {Opened | null} */
  let opened = null;
  const calls = sortableTable(() => callsOf(/** @type {Opened} */ (opened)));

  /**
   * @param {string} from
   * @param {string | null} to
   */
  function opener(from, to) {
    const chosen = opened !== null && opened.from === from && opened.to === to;
    return { chosen, open: () => {
      opened = chosen ? null : { from, to };
      draw();
    } };
  }

  function draw() {
    const flows = fieldsOf(inRange(tableIn(view, "flow")));
    const components = fieldsOf(inRange(tableIn(viewNamed("summary"), "components")));
    const all = d3.sum(components, (row) => row.self_ns) || 1;
    const { names, kept } = dearest(flows, components);

    drawGraph(figure, names.map((name) => {
      const own = components.find((row) => row.name === name) || { self_ns: 0 };
      const detail = `${timeIn(own, "self_ns")} self`;
      return {
        id: name, label: name, detail, colour: componentColour(name), share: own.self_ns / all,
        describe: () => [name, detail], ...opener(name, null),
      };
    }), kept.map((flow) => ({
      from: flow.caller, to: flow.callee, weight: flow.total_ns || 0,
      label: timeIn(flow, "total_ns"), ...opener(flow.caller, flow.callee),
      describe: () => [`${flow.caller} → ${flow.callee}`,
        `${counted(flow.count, "call")}, ${timeIn(flow, "total_ns")}`],
    })));
    fill(note, [
      "An arrow is as thick as the time of its calls; one made through a pointer has none. ",
      "Choose an arrow or a box to list the calls.",
      kept.length < flows.length && ` It shows ${kept.length} of ${flows.length} flows.`,
    ]);
    if (opened) calls.draw();
    else fill(calls.element, []);
  }

  follow(["search", "range", "width"], draw);
  return panel("flow-graph", scroller(figure.element), note, calls.element);
}
