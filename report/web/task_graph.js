// OpenMP's graph of tasks, with a box for each construct.
import { fieldsOf, tableIn } from "./data.js";
import { caption, Figure, panel, scroller, wholeRun } from "./figure.js";
import { count, counted, time } from "./format.js";
import { drawGraph } from "./graph.js";
import { follow } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

const BOXES_MAX = 24;

/** @param {Fields} construct */
function nameOf({ kind, where }) {
  return where ? `${kind} ${where}` : kind;
}

/**
 * A box cuts a long label at its end, so the line comes before the file.
 * @param {Fields} construct
 */
function labelOf({ kind, where, within }) {
  const [, file, line] = /^(.*):(\d+)$/.exec(where || "") || [];
  if (line) return `${kind}, line ${line} of ${file}`;
  return within ? `${kind} in ${within}` : kind;
}

/**
 * @param {Fields[]} constructs
 * @param {Fields[]} arcs all from one construct to one other
 * @returns {import("./graph.js").Arrow}
 */
function arrowOf(constructs, arcs) {
  const [{ from, to }] = arcs, weight = Number(d3.max(arcs, (arc) => arc.count));
  return {
    from: String(from), to: String(to), weight, label: count(weight),
    pale: arcs.every(({ kind }) => kind === "creates"),
    describe: () => arcs.map((arc) => `${nameOf(constructs[from - 1])} ${arc.kind} ${
      nameOf(constructs[to - 1])}, ${counted(arc.count, "time")}`),
  };
}

/** @param {View} view */
export function taskGraph(view) {
  const constructs = fieldsOf(tableIn(view, "tasks"));
  const shown = Math.min(BOXES_MAX, constructs.length);
  const arcs = fieldsOf(tableIn(view, "task_graph"))
    .filter(({ from, to }) => from <= shown && to <= shown);
  const arrows = [...d3.group(arcs.filter(({ from, to }) => from !== to),
    ({ from, to }) => `${from} ${to}`).values()].map((own) => arrowOf(constructs, own));
  if (!arrows.length) return null;

  const span = d3.sum(constructs, (construct) => construct.critical_ns) || 1;
  const boxes = [...new Set(arrows.flatMap(({ from, to }) => [from, to]))].map((id) => {
    const construct = constructs[Number(id) - 1];
    const loops = arcs.filter(({ from, to }) => from === to && String(to) === id);
    const detail = `${count(construct.count)}×, work ${time(construct.total_ns)}`;
    return {
      id, label: labelOf(construct), detail: loops.length ? `↻ ${detail}` : detail,
      colour: "var(--accent)", share: construct.critical_ns / span,
      describe: () => [nameOf(construct), detail, `${time(construct.critical_ns)} of the span`,
        ...loops.map((arc) => `${arc.kind} its own kind ${counted(arc.count, "time")}`)],
    };
  });
  const figure = new Figure("Graph of tasks, by construct");
  follow(["search", "width"], () => drawGraph(figure, boxes, arrows));
  return panel("task-graph", wholeRun(), scroller(figure.element), caption(
    "A box is a construct, and its bar its part of the span. A dark arrow leads to tasks that ",
    "must follow, and a pale one to tasks that it creates; each has their number. ",
    boxes.some(({ detail }) => detail.startsWith("↻")) &&
      "↻ marks tasks that create or follow their own kind. ",
    shown < constructs.length && `It shows the first ${shown} constructs.`));
}
