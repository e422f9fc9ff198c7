// How long requests took, with the percentiles marked.
import { bottomAxis, leftAxis } from "./axes.js";
import { patch } from "./colours.js";
import { fieldsOf, tableIn } from "./data.js";
import { svg } from "./dom.js";
import { caption, Figure, panel, wholeRun } from "./figure.js";
import { count, counted, instant, share, time } from "./format.js";
import { follow, state } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

const HEIGHT = 220;
const TOP = 56;
const LEFT = 64;
const BAR = { name: "", colour: "var(--series-0)", dotted: false };
const PERCENTILES = [["p50_ns", "p50"], ["p99_ns", "p99"], ["max_ns", "max"]];

/**
 * @param {Figure} figure
 * @param {Fields[]} buckets
 * @param {Fields} latencies
 */
function draw(figure, buckets, latencies) {
  const edges = [Math.max(0.5, buckets[0].from_ns), ...buckets.map(({ to_ns }) => to_ns)];
  const width = Math.min(state.width - 40, LEFT + 110 * Math.max(4, buckets.length));
  const x = d3.scaleLog([edges[0], edges[buckets.length]], [LEFT, width]);
  const most = Math.max(10, Number(d3.max(buckets, (bucket) => bucket.count)));
  const y = d3.scaleLog([0.5, most], [HEIGHT, TOP]);
  const powers = d3.range(Math.floor(Math.log10(most)) + 1).map((power) => 10 ** power);

  figure.reset(state.width, HEIGHT + 24);
  figure.draw(leftAxis(y, x, count, powers), bottomAxis(x, HEIGHT, (ns) => instant(ns, ns),
    edges.filter((_, i) => i % Math.ceil((56 * edges.length) / width) === 0)));
  buckets.forEach((bucket, i) => {
    if (!bucket.count) return;
    const top = Math.min(HEIGHT - 2, y(bucket.count));
    const box = { x: x(edges[i]) + 1, y: top, width: x(edges[i + 1]) - x(edges[i]) - 2 };
    figure.mark({
      describe: () => [`${time(bucket.from_ns)} to ${time(bucket.to_ns)}`,
        `${counted(bucket.count, "request")}, ${share(bucket.share)}`],
    }, patch({ ...box, height: HEIGHT - top }, BAR, 0.8));
  });
  PERCENTILES.forEach(([key, name], i) => {
    if (!(latencies[key] > 0)) return;
    const at = x(latencies[key]), top = 14 * i + 1, before = at > width / 2;
    figure.draw(svg("path", { class: "marker", d: `M${at},${top}V${HEIGHT}` }),
      svg("text", { class: before ? "halo end" : "halo", x: at + (before ? -5 : 5), y: top + 10 },
        `${name} ${time(latencies[key])}`));
  });
}

/** @param {View} view */
export function latencyHistogram(view) {
  const buckets = fieldsOf(tableIn(view, "histogram"));
  const latencies = view.sections
    .flatMap(({ table }) => (table && table.figures ? fieldsOf(table) : []))
    .find((fields) => "p50_ns" in fields) || {};
  if (!buckets.length) return null;

  const figure = new Figure("Histogram of the requests' latency");
  follow(["width"], () => draw(figure, buckets, latencies));
  return panel("histogram", wholeRun(), figure.element,
    caption("Requests by how long they took. Both scales are logarithmic, to show the tail."));
}
