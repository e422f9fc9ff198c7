// A picture whose marks answer to the pointer and the keyboard alike. It is one tab stop: the
// arrow keys move among its marks, and Enter does what a click does.
import { fill, html, svg } from "./dom.js";
import { follow, state } from "./state.js";

/**
 * @typedef {object} Mark
 * @property {() => import("./dom.js").Child[]} describe a title, and then lines
 * @property {() => void} [open]
 */

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const tooltip = html("div", { id: "tooltip", role: "status", hidden: true });

/**
 * @param {Mark} mark
 * @param {number} x
 * @param {number} y
 */
function showTooltip(mark, x, y) {
  fill(tooltip, mark.describe().filter(Boolean).map((line) => html("div", {}, line)));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${Math.max(4, Math.min(x + 14, window.innerWidth - width - 20))}px`;
  tooltip.style.top = `${y + height + 24 > window.innerHeight ? y - height - 14 : y + 14}px`;
}

/**
 * How far one box is from another in a direction; Infinity if it does not lie that way.
 * @param {DOMRect} from
 * @param {DOMRect} to
 * @param {number[]} direction
 */
function distance(from, to, [dx, dy]) {
  const ahead = (dx * (to.left + to.right - from.left - from.right) +
    dy * (to.top + to.bottom - from.top - from.bottom)) / 2;
  const gapX = Math.max(0, to.left - from.right + 1, from.left - to.right + 1);
  const gapY = Math.max(0, to.top - from.bottom + 1, from.top - to.bottom + 1);
  const [along, aside] = dx ? [gapX, gapY] : [gapY, gapX];
  if (ahead < 0.5) return Infinity;
  // One that lies alongside is ahead only by its centre, and is the last resort.
  return along + ahead / 100 + 50 * aside + (aside && !along ? 1e6 : 0);
}

export class Figure {
  /** @param {string} label what it shows, for those who cannot see it */
  constructor(label) {
    /** @type {Map<Element, Mark>} */
    this.marks = new Map();
    /** @type {Element | null} */
    this.current = null;
    this.element = svg("svg", {
      class: "figure", tabindex: 0, role: "application",
      "aria-label": `${label}. Arrow keys move, Enter opens.`,
      onpointermove: (event) => this.point(this.markAt(event.target), event),
      onpointerleave: () => this.point(null),
      onblur: () => this.point(null),
      onclick: (event) => this.open(this.markAt(event.target)),
      onkeydown: (event) => this.press(event),
    });
  }

  /**
   * Begins a new drawing.
   * @param {number} width
   * @param {number} height
   */
  reset(width, height) {
    this.point(null);
    this.marks.clear();
    this.element.replaceChildren();
    this.element.setAttribute("width", String(width));
    this.element.setAttribute("height", String(height));
  }

  /** @param {(Element | null | false)[]} elements */
  draw(...elements) {
    for (const element of elements) if (element) this.element.append(element);
  }

  /**
   * Draws elements as one mark.
   * @param {Mark} mark
   * @param {import("./dom.js").Child[]} elements
   */
  mark(mark, ...elements) {
    const group = svg("g", { class: mark.open ? "mark opens" : "mark" }, ...elements);
    this.marks.set(group, mark);
    this.element.append(group);
    return group;
  }

  /** @param {Element} target */
  markAt(target) {
    return target.closest(".mark");
  }

  /**
   * @param {Element | null} element
   * @param {PointerEvent} [pointer]
   */
  point(element, pointer) {
    if (this.current) {
      this.current.classList.remove("current");
      tooltip.hidden = true;
    }
    this.current = element;
    const mark = element && this.marks.get(element);
    if (!element || !mark) return;
    element.classList.add("current");
    if (pointer) {
      showTooltip(mark, pointer.clientX, pointer.clientY);
      return;
    }
    element.scrollIntoView({ block: "nearest" });
    const box = element.getBoundingClientRect();
    showTooltip(mark, (box.left + box.right) / 2, box.bottom - 8);
  }

  /** @param {Element | null} element */
  open(element) {
    const mark = element && this.marks.get(element);
    if (mark && mark.open) mark.open();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const direction = ARROWS[event.key];
    const all = [...this.marks.keys()];
    if (event.key === "Enter" || event.key === " ") {
      this.open(this.current);
    } else if (direction && this.current) {
      const from = this.current.getBoundingClientRect();
      const away = (/** @type {Element} */ to) => (
        distance(from, to.getBoundingClientRect(), direction));
      const next = d3.least(all, away);
      if (next && away(next) < Infinity) this.point(next);
    } else if (direction) {
      this.point(all[0] || null);
    } else {
      return;
    }
    event.preventDefault();
  }
}

/**
 * A picture and what goes with it.
 * @param {string} id
 * @param {import("./dom.js").Child[]} parts
 */
export function panel(id, ...parts) {
  return html("figure", { id }, ...parts);
}

/** @param {Element} element which may be wider than the page */
export function scroller(element) {
  return html("div", { class: "scroller" }, element);
}

/** Stands above what does not follow the range, and says so while there is one. */
export function wholeRun() {
  const label = html("p", { class: "scope whole" });
  follow(["range"], () => fill(label, [state.range && "For the whole run, not the range."]));
  return label;
}

/** @param {import("./dom.js").Child[]} text */
export function caption(...text) {
  return html("p", { class: "caption" }, ...text);
}
