// The page's sections: one for each view, whatever it holds, and the pictures that go with it.
import { counterCharts } from "./counters.js";
import { data, viewNamed } from "./data.js";
import { html } from "./dom.js";
import { flameGraph } from "./flame.js";
import { flowGraph } from "./flow.js";
import { capitalised } from "./format.js";
import { latencyHistogram } from "./histogram.js";
import { invertedTree } from "./inverted.js";
import { deviceLanes } from "./lanes.js";
import { rankMatrix } from "./matrix.js";
import { overviewPictures } from "./overview.js";
import { sourcePanel } from "./source.js";
import { phaseSeries, runningThreads } from "./steps.js";
import { tableElement } from "./table.js";
import { taskGraph } from "./task_graph.js";
import { versusChart } from "./versus.js";
import { waitGraph } from "./wait_graph.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{ id: string, title: string, help: string, parts: Child[] }} Part */

/** @type {Record<string, (view: View) => Element | null>} */
const PICTURES = {
  "overview": overviewPictures,
  "flow": flowGraph,
  "vs-perf": versusChart,
  "counters": counterCharts,
  "tail": latencyHistogram,
  "phases": phaseSeries,
  "scaling": runningThreads,
  "waits": waitGraph,
  "devices": deviceLanes,
  "messages": rankMatrix,
  "tasks": taskGraph,
};

/** These follow the chosen view. The rest keep the order of --help. */
const LEADING = ["change", "summary", "devices", "messages", "tasks", "source", "overview",
  "flames", "inverted", "lines", "flow", "tail", "phases", "waits"];

/** @type {Record<string, string>} */
const TITLES = { "vs-perf": "Exact and sampled", "jit": "JIT", "sched": "Scheduler" };

/** Every view begins with the same few lines, which the page says once. */
const said = new Set();

/** @param {string} text */
export function markSaid(text) {
  said.add(text);
}

/** @param {Section} section */
export function sectionElement({ kind, text, table }) {
  if (table) return !table.hidden && table.rows.length > 0 && tableElement(table);
  if (said.has(text)) return null;
  said.add(text);
  if (kind === "heading") return html("h3", {}, text);
  return html("p", { class: kind }, kind === "next" ? html("code", {}, text) : text);
}

/**
 * @param {View} view
 * @returns {Part}
 */
function viewPart(view) {
  const picture = PICTURES[view.name];
  const summary = view.name === "summary";
  // The summary's other tables are samples of views that the page has in full.
  const sections = view.sections.filter(({ kind, table }) => (
    !(summary && (table ? viewNamed(String(table.key)) : kind === "next"))));
  return {
    id: view.name,
    title: TITLES[view.name] || capitalised(view.name.replace(/-/g, " ")),
    help: summary ? "where the time went" : view.help,
    parts: [picture && picture(view), ...sections.map(sectionElement)],
  };
}

/** @returns {Part[]} */
function flameParts() {
  const { flames, baseFlames, inverted } = data;
  if (!flames || !inverted || flames.frames.length < 2) return [];
  const parts = [{
    id: "flames", title: "Flame graph", help: "where time went, on and off the CPU",
    parts: [flameGraph("flame-graph", [flames])],
  }, {
    id: "inverted", title: "Inverted tree", help: "the functions that ran, and who called them",
    parts: [invertedTree(inverted)],
  }, {
    id: "source", title: "Source", help: "the lines and calls of any function that you choose",
    parts: [sourcePanel()],
  }];
  if (baseFlames && baseFlames.timed && flames.timed) {
    parts.push({
      id: "change", title: "What changed",
      help: "both sides in one flame graph; the sections below are of the new side",
      parts: [flameGraph("change-graph", [baseFlames, flames])],
    });
  }
  return parts;
}

export function pageParts() {
  const [chosen, ...others] = [...data.views.map(viewPart), ...flameParts()];
  const rank = (/** @type {Part} */ { id }) => (
    LEADING.includes(id) ? LEADING.indexOf(id) : LEADING.length);
  return [chosen, ...others.sort((a, b) => rank(a) - rank(b))];
}

/** @param {Part} part */
export function partElement({ id, title, help, parts }) {
  return html("section", { id },
    html("h2", {}, title, html("span", { class: "faint" }, help)), ...parts);
}

/** The views that do not apply, and why. */
export function omissions() {
  return data.omitted.length > 0 && html("details", {}, html("summary", {}, "Views left out"),
    ...data.omitted.map(({ name, reason }) => (
      html("p", {}, html("code", {}, `--${name}`), ` ${reason}`))));
}
