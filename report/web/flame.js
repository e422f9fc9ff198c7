// Flame graphs, outermost frame on top: of time on and off the CPU, and of its change.
import { change } from "./address.js";
import { componentColour, componentPaint, legend, patch } from "./colours.js";
import { data } from "./data.js";
import { choice, fill, fitted, html, markChosen, svg } from "./dom.js";
import { caption, Figure, panel, wholeRun } from "./figure.js";
import { clocksOf, flameTree } from "./flame_tree.js";
import { count, share, signedTime, time } from "./format.js";
import { functionLink, isNamed } from "./leads.js";
import { rangeLabel } from "./range.js";
import { follow, matches, state } from "./state.js";
import { searchField } from "./toolbar.js";

/** @typedef {d3.Tree<import("./flame_tree.js").Branch>} Node */

const ROW = 20;
const NARROWEST = 0.7;
const TINT = 0.6;
/** Rows go this far past the deepest frame that is wide enough for a label. */
const ROWS_PAST = 4;
const LABELLED = 30;
/** From this width on, a label has room for its change. */
const FIGURED = 130;

/** @type {Record<string, string>} */
const OFF_CPU_MARKERS = {
  "[blocked]": "blocked", "[waiting]": "blocked", "[preempted]": "preempted",
};

const TREES = ["Top down", "Inverted"];

const CHANGES = [
  { name: "+ takes longer", colour: "var(--grew)", dotted: false },
  { name: "- takes less", colour: "var(--shrank)", dotted: false },
];

/** @param {Frame} frame */
function paintOf({ name, component }) {
  const kind = !component && OFF_CPU_MARKERS[name];
  return { name, colour: kind ? `var(--${kind})` : componentColour(component), dotted: !!kind };
}

/** @param {Node} node */
function growth({ data: { total } }) {
  return total[1] - total[0];
}

/** @param {Node} node */
function isFound({ data: { frame } }) {
  return matches([frame.name, frame.component]);
}

/**
 * The width of the matching frames, of which those that nest count once.
 * @param {Node} node
 * @returns {number}
 */
function foundWithin(node) {
  return node.parent && isFound(node) ? node.value : d3.sum(node.children || [], foundWithin);
}

/** @param {Flames} flames */
function sourceOf({ sampled, stacks, switches }) {
  const context = "the calling component, the calling function and the call";
  return [
    !sampled && `There are no samples, so this is the time of calls, under ${context}.`,
    sampled && stacks && `Samples stand under their call stack; other time, under ${context}.`,
    sampled && !stacks && `There are no stacks, so time stands under ${context}.`,
    switches && "Wall time is summed over threads.",
  ].filter(Boolean).join(" ");
}

class FlameGraph {
  /** @param {Flames[]} sides */
  constructor(sides) {
    this.sides = sides;
    this.compares = sides.length > 1;
    this.clocks = clocksOf(sides);
    /** @type {{ clock: "clock" | "changeClock", zoom: "zoom" | "changeZoom" }} */
    this.settings = this.compares
      ? { clock: "changeClock", zoom: "changeZoom" } : { clock: "clock", zoom: "zoom" };
    this.amount = sides[0].timed ? time : count;
    this.figure = new Figure("Flame graph");
    this.status = html("span", { class: "status", role: "status" });
    this.key = html("div");
  }

  get clock() {
    return this.clocks.find((clock) => clock === state[this.settings.clock]) ||
      this.clocks[this.compares ? this.clocks.length - 1 : 0];
  }

  get inverted() {
    return !this.compares && state.tree === TREES[1] && data.inverted;
  }

  get zoomed() {
    return state[this.settings.zoom];
  }

  /**
   * @param {Node} node
   * @param {Node} root
   */
  describe(node, root) {
    const { frame, total, own } = node.data;
    const lines = this.compares
      ? [`${signedTime(growth(node))}: from ${time(total[0])} to ${time(total[1])}`]
      : [`${this.amount(node.value)}, ${share(node.value / root.value)} of all`,
        node.children && own[0] > 0 && !this.inverted &&
          `${this.amount(own[0])} its own`];
    return [frame.name, frame.component !== frame.name && frame.component, ...lines];
  }

  /**
   * @param {Node} node
   * @param {Node} root
   * @param {d3.Scale} x
   */
  drawFrame(node, root, x) {
    const left = Math.max(0, x(node.x0)), span = Math.min(state.width, x(node.x1)) - left;
    const width = span - Math.min(1, span / 3);
    const box = { x: left, y: node.depth * ROW, width, height: ROW - 1 };
    const { frame, path } = node.data;
    const tint = this.compares
      ? patch(box, CHANGES[Number(growth(node) < 0)], 0.7 * Math.abs(growth(node)) / node.value)
      : patch(box, paintOf(frame), TINT);
    const figured = this.compares && span >= FIGURED;
    const label = fitted((figured ? `${signedTime(growth(node))}  ` : "") + frame.name, span - 8);
    const group = this.figure.mark({
      describe: () => this.describe(node, root),
      open: () => change({ [this.settings.zoom]: node.parent && path !== this.zoomed ? path : "" }),
    }, this.compares && svg("rect", { ...box, class: "ground" }), tint,
    label && svg("text", { x: left + 4, y: box.y + 14 }, label));
    if (state.search) group.classList.add(isFound(node) ? "found" : "dimmed");
  }

  draw() {
    const root = flameTree(this.inverted ? [this.inverted] : this.sides, this.clock);
    const all = root.descendants().filter(({ value }) => value > 0);
    const top = all.find((node) => node.data.path === this.zoomed) || root;
    const x = d3.scaleLinear([top.x0, top.x1], [0, state.width]);
    const span = (/** @type {Node} */ node) => x(node.x1) - x(node.x0);
    const wide = !all.length ? [] : [...top.ancestors().slice(1).reverse(), ...top.descendants()]
      .filter((node) => span(node) >= NARROWEST);
    const deepest = d3.max(wide.filter((node) => span(node) >= LABELLED), ({ depth }) => depth);
    const shown = wide.filter(({ depth }) => depth <= Number(deepest) + ROWS_PAST);

    this.figure.reset(state.width, ((d3.max(shown, ({ depth }) => depth) || 0) + 1) * ROW);
    for (const node of shown) this.drawFrame(node, root, x);

    const components = d3.group(shown.filter((node) => span(node) > 4),
      (node) => node.data.frame.component);
    const coloured = [...components.keys()]
      .filter((name) => componentColour(name) !== componentColour(null));
    fill(this.key, [legend(this.compares ? CHANGES : coloured.map(String).map(componentPaint))]);
    fill(this.status, [this.summary(root),
      shown.length < wide.length && ". Narrow stacks go deeper: zoom in to follow them.",
      isNamed(top.data.frame) && functionLink(top.data.frame.name, top.data.frame.component,
        `Calls and lines of ${top.data.frame.name}`)]);
  }

  /** @param {Node} root */
  summary(root) {
    if (!root.value) return "No such time.";
    if (state.search) return `Matches: ${share(foundWithin(root) / root.value)} of the width`;
    if (this.compares) return `${signedTime(growth(root))} in all`;
    return `${this.amount(root.value)} in ${state.range ? rangeLabel(state.range) : "all"}`;
  }
}

/**
 * @param {string} id
 * @param {Flames[]} sides one profile, or the base and the new one
 */
export function flameGraph(id, sides) {
  const graph = new FlameGraph(sides);
  const { clock, zoom } = graph.settings;
  const clocks = choice(`${id} clock`, graph.clocks, graph.clock,
    (chosen) => change({ [clock]: chosen }));

  const trees = choice(`${id} tree`, TREES, TREES[0],
    (tree) => change({ tree: tree === TREES[0] ? "" : tree, zoom: "" }));

  follow([clock, zoom, "tree", "search", "range", "width"], () => {
    markChosen(trees, TREES[Number(Boolean(graph.inverted))]);
    markChosen(clocks, graph.clock);
    graph.draw();
  });
  return panel(id, graph.compares && wholeRun(),
    html("div", { class: "controls" }, clocks, !graph.compares && trees,
      searchField("Search frames", {}), graph.status),
    graph.figure.element, graph.key,
    caption(graph.compares
      ? "A frame is as wide as the longer of its two times, and deeper in colour the more of it " +
        "changed. These are means of whole runs; only the findings are tested against noise."
      : sourceOf(sides[0]), " Choose a frame to zoom in, and the top one to zoom out.",
    !graph.compares && " Inverted, the functions that ran are on top, and their callers below."));
}
