// The spatiotemporal overview: blocks of threads and time, beside the tree of hosts and processes.
import { change } from "./address.js";
import { legend, patch, statePaint } from "./colours.js";
import { detailSlider } from "./detail.js";
import { fill, fitted, html, svg } from "./dom.js";
import { caption, Figure, panel } from "./figure.js";
import { counted, share } from "./format.js";
import { rangeLabel } from "./range.js";
import { follow, isNarrow, state } from "./state.js";
import { mergeThinRows, THINNEST } from "./thin_rows.js";
import {
  blocksOf, extent, gutter, mixture, selectByDragging, selectRange, sliceScale, threadsByState,
  timeAxis,
} from "./timeline.js";

/** @typedef {import("./thin_rows.js").Tile} Tile */

const HEIGHT_MAX = 440;
const ROW_MAX = 28;
const ODD_HEIGHT = 16;
const ODD_ENLARGED = 12;
const LEVEL = 20;
const LABEL_HEIGHT = 13;
/** A block this high shows all its states, if a second one has NAMED_SHARE of it. */
const MIXED_HEIGHT = 24;
const NAMED_SHARE = 0.1;

/**
 * A block's states one above the other, so that the main one hides no other.
 * @param {{ x: number, y: number, width: number, height: number }} box
 * @param {{ paint: import("./colours.js").Paint, part: number }[]} states
 */
function bands({ x, y, width, height }, states) {
  const ends = d3.cumsum(states.map(({ part }) => part * height));
  return svg("g", {}, ...states.map(({ paint, part }, i) => (
    patch({ x, y: y + height - ends[i], width, height: part * height }, paint, 0.6))));
}

/**
 * One diagonal for rows that are alike, and a cross for those that are not.
 * @param {{ x: number, y: number, width: number, height: number }} box
 * @param {Tile["merged"]} merged
 */
function mergeMark({ x, y, width, height }, merged) {
  const cross = merged === "not alike" ? `M${x},${y}l${width},${height}` : "";
  return svg("path", { class: "merged", d: `M${x},${y + height}l${width},${-height}${cross}` });
}

/**
 * From rows to positions. Rows that are unlike their peers get room enough to be seen.
 * @param {Overview} overview
 * @param {TimelineNode} top
 */
function rowScale({ nodes }, { firstRow, rows }) {
  const even = Math.min(HEIGHT_MAX / rows, rows > 1 ? ROW_MAX : 2 * ROW_MAX);
  const heights = d3.range(rows).map(() => even);
  for (const odd of nodes.filter((node) => node.odd).slice(0, ODD_ENLARGED)) {
    const [from, to] = [0, odd.rows].map((row) => Math.max(0, odd.firstRow + row - firstRow));
    heights.fill(Math.max(even, ODD_HEIGHT / odd.rows), from, to);
  }
  return d3.scaleLinear(d3.range(firstRow, firstRow + rows + 1), [0, ...d3.cumsum(heights)])
    .clamp(true);
}

/**
 * @param {d3.Scale} y
 * @param {{ firstRow: number, rows: number }} span
 */
function heightOf(y, { firstRow, rows }) {
  return y(firstRow + rows) - y(firstRow);
}

class Picture {
  /** @param {Overview} overview */
  constructor(overview) {
    this.overview = overview;
    this.paints = overview.states.map(statePaint);
    this.partition = overview.spatiotemporal.partitions[overview.spatiotemporal.best];
    this.top = overview.nodes[0];
    this.children = d3.group(overview.nodes.slice(1), ({ parent }) => overview.nodes[parent]);
    this.painted = new Set();
    this.key = html("div");
    this.figure = new Figure("What each thread did over the run");
  }

  /**
   * "host › process › thread"
   * @param {TimelineNode} node
   * @returns {string}
   */
  pathOf({ name, parent, depth }) {
    return depth > 1 ? `${this.pathOf(this.overview.nodes[parent])} › ${name}` : name;
  }

  /**
   * @param {Tile} tile
   * @param {d3.Scale} x
   * @param {d3.Scale} y
   */
  drawTile(tile, x, y) {
    const { overview, paints } = this;
    const place = extent(x, tile);
    if (!place) return;

    const upper = y(tile.firstRow), height = Math.max(2, heightOf(y, tile) - 1);
    const box = { x: place.x, y: upper, width: Math.max(1, place.width - 1), height };
    const amounts = threadsByState(overview, tile, tile), all = d3.sum(amounts);
    const states = paints.map((paint, i) => ({ paint, part: amounts[i] / all }))
      .filter(({ part }) => part * height >= 0.5).sort((a, b) => b.part - a.part);
    const named = states.filter(({ part }) => part >= NAMED_SHARE);
    const mixed = height >= MIXED_HEIGHT && named.length > 1;
    const label = height >= LABEL_HEIGHT && fitted(mixed
      ? named.map(({ paint, part }) => `${paint.name} ${share(part)}`).join(", ")
      : paints[tile.dominant].name, box.width - 10);
    const node = overview.nodes[tile.node];
    this.painted.add(paints[tile.dominant]);
    if (mixed) for (const { paint } of named) this.painted.add(paint);
    this.figure.mark({
      describe: () => [this.pathOf(node), rangeLabel(tile),
        tile.merged && `${counted(tile.rows, "row")} too thin to draw, ${tile.merged}`,
        ...mixture(amounts, paints)],
      open: () => selectRange(overview, tile),
    }, mixed ? bands(box, states) : patch(box, paints[tile.dominant], 0.8 * tile.dominance),
    tile.merged && mergeMark(box, tile.merged),
    label && svg("text", { x: box.x + 5, y: upper + height / 2 + 4 }, label));
  }

  /**
   * Labels a node and, as far as there is room, its descendants.
   * @param {TimelineNode} node
   * @param {number} left
   * @param {d3.Scale} y
   */
  drawTree(node, left, y) {
    const upper = y(node.firstRow), height = heightOf(y, node);
    const children = this.children.get(node) || [];
    const name = (node.odd ? "! " : "") + node.name;
    // A narrow screen has no room for a level that all rows share.
    if (isNarrow() && children.length === 1) {
      this.drawTree(children[0], left, y);
      return;
    }
    const opens = (node.rows > 1 || node.depth < 2) && left + 4 * LEVEL < gutter() &&
      children.some((child) => heightOf(y, child) >= LABEL_HEIGHT);
    const box = {
      x: left, y: upper, width: (opens ? LEVEL : gutter() - left - 3) - 1,
      height: Math.max(2, height - 1),
    };
    const middle = upper + height / 2;

    const group = this.figure.mark({
      describe: () => [this.pathOf(node),
        `${node.odd ? "Unlike its peers; " : ""}${counted(node.threads, "thread")}`,
        ...mixture(threadsByState(this.overview, node,
          state.range || { first: 0, end: this.overview.slices }), this.paints)],
      open: () => this.zoom(node),
    }, svg("rect", { class: "ground", ...box }), opens
      ? svg("text", { class: "middle", transform: `translate(${left + 14},${middle}) rotate(-90)` },
        fitted(name, height - 6))
      : height >= LABEL_HEIGHT &&
        svg("text", { x: left + 6, y: middle + 4 }, fitted(name, box.width - 10)));
    group.classList.add("node");
    group.classList.toggle("odd", node.odd);

    const drawn = children.filter((child) => child.odd || heightOf(y, child) >= THINNEST);
    for (const child of opens ? drawn.sort((a, b) => Number(a.odd) - Number(b.odd)) : []) {
      this.drawTree(child, left + LEVEL, y);
    }
  }

  /**
   * Into a node, or out of it if it fills the picture already.
   * @param {TimelineNode} node
   */
  zoom(node) {
    change({ rows: node.rows === this.top.rows ? "" : String(this.overview.nodes.indexOf(node)) });
  }

  draw() {
    this.top = this.overview.nodes[Number(state.rows)] || this.overview.nodes[0];
    const { overview, top } = this;
    const x = sliceScale(overview), y = rowScale(overview, top), height = heightOf(y, top);
    const blocks = blocksOf(overview, this.partition).map((block) => {
      const { firstRow, rows } = overview.nodes[block.node];
      return { ...block, firstRow, rows };
    }).filter((block) => heightOf(y, block) > 0);
    const tiles = mergeThinRows(overview, blocks, (span) => heightOf(y, span))
      .filter(({ dominance }) => dominance > 0);

    this.figure.reset(state.width, height + 26);
    this.painted.clear();
    for (const tile of tiles) this.drawTile(tile, x, y);
    this.drawTree(top, 0, y);
    this.figure.draw(timeAxis(x, height + 1));
    fill(this.key, [
      legend(this.paints.filter((paint) => this.painted.has(paint)))]);
  }
}

/** @param {Overview} overview */
export function spatiotemporalOverview(overview) {
  const picture = new Picture(overview);
  const slider = detailSlider("blocks", overview.spatiotemporal, (partition) => {
    picture.partition = partition;
    picture.draw();
  });
  const crowded = overview.nodes[0].rows * THINNEST > HEIGHT_MAX;

  selectByDragging(overview, picture.figure.element);
  follow(["range", "rows", "width"], () => picture.draw());
  return panel("spatiotemporal",
    html("div", { class: "controls" }, html("h3", {}, "By thread"), slider),
    picture.figure.element, picture.key,
    caption("A block has the colour of its main state, and is paler the less that dominates. ",
      "Where there is room, it has a band for each state instead. ",
      crowded && "Rows too thin to draw are merged: a diagonal if alike, a cross if not. ",
      overview.nodes.some(({ odd }) => odd) && "A ! marks one that is unlike its peers. ",
      "Choose a name to zoom into its rows, and the outermost to zoom out."));
}
