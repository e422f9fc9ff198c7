// The temporal overview: all threads' time, stacked by component or state, period by period.
import { leftAxis } from "./axes.js";
import { legend, patch, statePaint } from "./colours.js";
import { detailSlider } from "./detail.js";
import { choice, fill, fitted, html, svg } from "./dom.js";
import { Figure, panel } from "./figure.js";
import { count, counted } from "./format.js";
import { rangeLabel } from "./range.js";
import { follow, isNarrow, state } from "./state.js";
import {
  blocksOf, extent, gutter, mixture, selectByDragging, selectRange, sliceScale, threadsByState,
  timeAxis,
} from "./timeline.js";

/** @typedef {"By component" | "By state" | "On CPU only"} Stacking */
/** @typedef {import("./colours.js").Paint & { states: number[] }} Layer */

const HEIGHT = 190;

/**
 * From the bottom up: time on the CPU, and then waits.
 * @param {Overview} overview
 * @param {Stacking} stacking
 * @returns {Layer[]}
 */
function layersOf({ states }, stacking) {
  const layers = states.map((each, i) => ({ ...statePaint(each), states: [i] }))
    .sort((a, b) => Number(a.dotted) - Number(b.dotted));
  const running = layers.filter((layer) => states[layer.states[0]].kind === "running");
  if (stacking === "By component") return layers;
  if (stacking === "On CPU only") return running;
  return [{
    name: "[running]", colour: "var(--series-0)", dotted: false,
    states: running.flatMap((layer) => layer.states),
  }, ...layers.filter((layer) => !running.includes(layer))];
}

/**
 * @param {Layer[]} layers
 * @param {number[]} amounts
 * @param {{ x: number, width: number }} place
 * @param {d3.Scale} y
 */
function stackOf(layers, amounts, { x, width }, y) {
  let below = 0;
  return layers.flatMap((layer, i) => {
    below += amounts[i];
    const box = { x, y: y(below), width: Math.max(1, width - 1), height: y(0) - y(amounts[i]) };
    const label = box.height >= 18 && fitted(layer.name, width - 10);
    return [
      amounts[i] > 0 && patch(box, layer, 0.8),
      label && svg("text", { x: x + 5, y: box.y + box.height / 2 + 4 }, label),
    ];
  });
}

/**
 * Returns the layers that can be seen.
 * @param {Figure} figure
 * @param {Overview} overview
 * @param {Partition} partition
 * @param {Layer[]} layers
 */
function drawPeriods(figure, overview, partition, layers) {
  const x = sliceScale(overview);
  const periods = blocksOf(overview, partition).flatMap((block) => {
    const place = extent(x, block), threads = threadsByState(overview, overview.nodes[0], block);
    const amounts = layers.map(({ states }) => d3.sum(states, (i) => threads[i]));
    return place ? [{ block, place, amounts }] : [];
  });
  const tallest = d3.max(periods, ({ amounts }) => d3.sum(amounts)) || 1;
  const y = d3.scaleLinear([0, tallest * 1.01], [HEIGHT, 8]);

  figure.reset(state.width, HEIGHT + 24);
  figure.draw(leftAxis(y, x, count), timeAxis(x, HEIGHT), svg("text", {
    class: "faint middle", transform: `translate(${gutter() - 38},${HEIGHT / 2}) rotate(-90)`,
  }, "threads"));
  for (const { block, place, amounts } of periods) {
    figure.mark({
      describe: () => [rangeLabel(block), `${counted(d3.sum(amounts), "thread")} on average`,
        ...mixture(amounts, layers)],
      open: () => selectRange(overview, block),
    }, svg("rect", { class: "band", ...place, y: 0, height: HEIGHT }),
    ...stackOf(layers, amounts, place, y));
  }
  return layers.filter((_, i) => periods.some(({ amounts }) => y(0) - y(amounts[i]) >= 1));
}

/**
 * Beside the stacks, and in their order.
 * @param {Figure} figure
 * @param {Layer[]} layers
 */
function drawKey(figure, layers) {
  layers.forEach((layer, i) => {
    const y = HEIGHT - 12 - 16 * i;
    figure.draw(patch({ x: 0, y, width: 12, height: 12 }, layer),
      svg("text", { x: 18, y: y + 10 }, fitted(layer.name, gutter() - 74)));
  });
}

/** @param {Overview} overview */
export function temporalOverview(overview) {
  const figure = new Figure("Time of all threads, stacked, over the run");
  const key = html("div");
  let partition = overview.temporal.partitions[overview.temporal.best];
  /** @type {Stacking} */
  let stacking = "By component";

  function draw() {
    const seen = drawPeriods(figure, overview, partition, layersOf(overview, stacking));
    fill(key, [isNarrow() && legend(seen)]);
    if (!isNarrow()) drawKey(figure, seen);
  }

  /** @type {Stacking[]} */
  const stackings = ["By component", "By state", "On CPU only"];
  const controls = html("div", { class: "controls" }, html("h3", {}, "Over time"),
    overview.states.some(({ kind }) => kind === "running") &&
      choice("Stacking", stackings, stacking, (chosen) => {
        stacking = chosen;
        draw();
      }),
    detailSlider("periods", overview.temporal, (chosen) => {
      partition = chosen;
      draw();
    }));

  selectByDragging(overview, figure.element);
  follow(["range", "width"], draw);
  return panel("temporal", controls, figure.element, key);
}
