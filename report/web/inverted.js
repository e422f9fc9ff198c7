// The inverted call tree as a table: each function by its own time, opening into its callers.
import { change } from "./address.js";
import { componentPaint, swatch } from "./colours.js";
import { choice, fill, html, markChosen } from "./dom.js";
import { caption, panel, scroller } from "./figure.js";
import { clocksOf, flameTree } from "./flame_tree.js";
import { count, share, time } from "./format.js";
import { functionLink, isNamed } from "./leads.js";
import { rangeScope } from "./range.js";
import { follow, matches, state } from "./state.js";

/** @typedef {d3.Tree<import("./flame_tree.js").Branch>} Node */

const ROWS_AT_FIRST = 12;
const INDENT_MAX = 40;

/** @param {Node} node */
function callersOf(node) {
  return (node.children || []).filter(({ value }) => value > 0);
}

class InvertedTree {
  /** @param {Flames} flames */
  constructor(flames) {
    this.flames = flames;
    this.clocks = clocksOf([flames]);
    /** @type {Set<string>} */
    this.opened = new Set();
    this.whole = false;
    this.element = html("div", { class: "table inverted" });
  }

  get clock() {
    return this.clocks.find((clock) => clock === state.clock) || this.clocks[0];
  }

  /**
   * Opening goes on for as long as there is only one caller.
   * @param {Node} node
   */
  toggle(node) {
    if (!this.opened.delete(node.data.path)) {
      for (let next = [node]; next.length === 1; next = callersOf(next[0])) {
        this.opened.add(next[0].data.path);
      }
    }
    this.draw();
    this.focus(node.data.path);
  }

  /** @param {string} key of a button that has been drawn anew */
  focus(key) {
    for (const button of this.element.querySelectorAll("button")) {
      if (button.dataset.key === key) button.focus();
    }
  }

  /**
   * @param {Node} node
   * @param {number} indent
   * @param {number} all
   */
  row(node, indent, all) {
    const { frame, path } = node.data, open = this.opened.has(path);
    const { name, component } = frame;
    const part = node.value / all;
    return html("tr", {},
      html("td", {}, (state.range ? "~" : "") + (this.flames.timed ? time : count)(node.value)),
      html("td", { class: "share", style: `--share: ${part}` }, share(part)),
      html("td", { class: "symbol", style: `padding-left: ${Math.min(indent, INDENT_MAX)}ch` },
        html("button", {
          "data-key": path, "aria-expanded": String(open), "aria-label": `Callers of ${name}`,
          "disabled": !callersOf(node).length, "onclick": () => this.toggle(node),
        }, open ? "▾" : "▸"),
        isNamed(frame) ? functionLink(name, component, name) : name),
      html("td", { class: "name" }, component && swatch(componentPaint(component)),
        component && functionLink("", component, component)));
  }

  draw() {
    const root = flameTree([this.flames], this.clock);
    const found = callersOf(root).filter(({ data: { frame } }) => (
      matches([frame.name, frame.component])));
    const ahead = (this.whole ? found : found.slice(0, ROWS_AT_FIRST)).slice().reverse();
    const body = html("tbody");

    for (let node; (node = ahead.pop());) {
      body.append(this.row(node, node.depth, root.value));
      if (this.opened.has(node.data.path)) ahead.push(...callersOf(node).reverse());
    }
    fill(this.element, [
      found.length > 0 && scroller(html("table", {}, html("thead", {}, html("tr", {},
        html("th", {}, this.flames.timed ? "Time" : "Events"), html("th", {}, "Share"),
        html("th", { class: "symbol" }, "Function"), html("th", { class: "name" }, "Component"))),
      body)),
      html("p", { class: "scope" }, found.length > ROWS_AT_FIRST && html("button", {
        "class": "link", "data-key": "more", "onclick": () => {
          this.whole = !this.whole;
          this.draw();
          this.focus("more");
        },
      }, this.whole ? "Show fewer" : `Show all ${count(found.length)}`),
      state.range && `${rangeScope(state.range)} `,
      state.search && `${count(found.length)} of ${count(callersOf(root).length)} rows match.`),
    ]);
  }
}

/** @param {Flames} flames inverted */
export function invertedTree(flames) {
  const tree = new InvertedTree(flames);
  const clocks = choice("inverted clock", tree.clocks, tree.clock, (clock) => change({ clock }));

  follow(["clock", "search", "range"], () => {
    markChosen(clocks, tree.clock);
    tree.draw();
  });
  return panel("inverted-tree", html("div", { class: "controls" }, clocks), tree.element,
    caption("An outer row has a function's own time. Open it to see that by caller."));
}
