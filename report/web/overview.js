// The overview's pictures, with the range as a form for those who do not drag.
import { data } from "./data.js";
import { html } from "./dom.js";
import { sliceLabel } from "./range.js";
import { spatiotemporalOverview } from "./spatiotemporal.js";
import { follow, state } from "./state.js";
import { temporalOverview } from "./temporal.js";
import { selectRange } from "./timeline.js";

/** @param {Overview} overview */
function rangeForm(overview) {
  const [from, to] = [0, 1].map((shift) => html("select", {
    id: shift ? "to" : "from",
    onchange: () => {
      const first = Number(from.value), end = Number(to.value);
      selectRange(overview, shift
        ? { first: Math.min(first, end - 1), end } : { first, end: Math.max(end, first + 1) });
    },
  }, ...d3.range(shift, overview.slices + shift)
    .map((value) => html("option", { value }, sliceLabel(value)))));

  follow(["range"], () => {
    from.value = String(state.range ? state.range.first : 0);
    to.value = String(state.range ? state.range.end : overview.slices);
  });
  return html("p", { class: "caption" },
    `To zoom in${data.sheets ? " and filter the tables" : ""}, `,
    "drag across a picture, choose a block, or show ",
    html("label", {}, "from ", from), html("label", {}, " to ", to));
}

export function overviewPictures() {
  const { overview } = data;
  if (!overview || !overview.states.length || !overview.temporal.partitions.length) return null;
  return html("div", {}, rangeForm(overview), temporalOverview(overview),
    spatiotemporalOverview(overview));
}
