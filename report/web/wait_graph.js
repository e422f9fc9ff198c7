// Which thread waits for which, and for what outside the program.
import { fieldsOf, tableIn } from "./data.js";
import { caption, Figure, panel, scroller, wholeRun } from "./figure.js";
import { counted, time } from "./format.js";
import { drawGraph } from "./graph.js";
import { follow } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

const ARROWS_MAX = 16;
const SHARE_MIN = 0.005;
const CALLS_TOLD = 4;
const AMONG_THREADS = ["lock", "condition", "barrier", "join", "futex"];

/** @param {Fields} link */
function waiterOf(link) {
  return `${link["waiter.name"]} ${link["waiter.tid"]}`;
}

/** @param {Fields} link */
function awaitedBy(link) {
  if (link["waker.tid"] !== null) return `${link["waker.name"]} ${link["waker.tid"]}`;
  return link.waits_for + (AMONG_THREADS.includes(link.waits_for) ? ", no waker seen" : "");
}

/** @param {Fields} link */
function pairOf(link) {
  return `${waiterOf(link)} waits for ${awaitedBy(link)}`;
}

/** @param {Fields[]} links */
function waited(links) {
  return d3.sum(links, (link) => link.blocked_ns);
}

/**
 * @param {Fields[]} links of one pair
 * @param {Set<string>} cyclic
 * @returns {import("./graph.js").Arrow}
 */
function arrowOf(links, cyclic) {
  const [first] = links;
  return {
    from: waiterOf(first), to: awaitedBy(first), weight: waited(links), label: time(waited(links)),
    pale: d3.sum(links, (link) => link.wall_ns) < SHARE_MIN * waited(links),
    urgent: cyclic.has(pairOf(first)),
    describe: () => [pairOf(first), ...links.slice(0, CALLS_TOLD).map((link) => (
      `${time(link.blocked_ns)} in ${link.function || link.caller}, ${
        counted(link.count, "time")}; effect ${time(link.wall_ns)}`))],
  };
}

/**
 * @param {string} id
 * @param {Map<string, Fields[]>} byWaiter
 * @param {Fields[]} links
 * @returns {import("./graph.js").Box}
 */
function boxOf(id, byWaiter, links) {
  const own = waited(byWaiter.get(id) || []);
  const caused = `waited for: ${time(waited(links.filter((link) => awaitedBy(link) === id)))}`;
  const detail = own ? `waits ${time(own)}` : caused;
  return {
    id, label: id, detail, colour: own ? "var(--blocked)" : "none",
    share: own / Number(d3.max(byWaiter.values(), waited)),
    describe: () => [id, detail, own > 0 && caused],
  };
}

/** @param {View} view */
export function waitGraph(view) {
  const links = fieldsOf(tableIn(view, "wait_graph"))
    .filter((link) => waiterOf(link) !== awaitedBy(link));
  const cyclic = new Set(fieldsOf(tableIn(view, "cycles")).filter(({ wall_ns }) => wall_ns > 0)
    .flatMap((cycle) => fieldsOf(cycle.links)).map(pairOf));
  const pairs = [...d3.group(links, pairOf).values()], least = SHARE_MIN * waited(links);
  const arrows = pairs.map((own) => arrowOf(own, cyclic))
    .filter(({ weight }) => weight > least).slice(0, ARROWS_MAX);
  if (!arrows.length) return null;

  const byWaiter = d3.group(links, waiterOf);
  const boxes = [...new Set(arrows.flatMap(({ from, to }) => [from, to]))]
    .map((id) => boxOf(id, byWaiter, links));
  const figure = new Figure("Graph of who waits for whom");
  follow(["search", "width"], () => drawGraph(figure, boxes, arrows));
  return panel("wait-graph", wholeRun(), scroller(figure.element), caption(
    "An arrow leads from a thread to what it waited for, and is as thick as the time it waited. ",
    arrows.some(({ pale }) => pale) && "Pale ones cost no wall time. ",
    arrows.some(({ urgent }) => urgent) && "Dashed ones form a cycle. ",
    arrows.length < pairs.length && `It shows ${arrows.length} of ${pairs.length} pairs.`));
}
