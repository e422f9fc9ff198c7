// Each component's exact time beside what samples say of it.
import { drawBars } from "./bars.js";
import { legend } from "./colours.js";
import { fieldsOf, tableIn } from "./data.js";
import { caption, Figure, panel, wholeRun } from "./figure.js";
import { instant, signedTime, time } from "./format.js";
import { follow, state } from "./state.js";

const ROWS_MAX = 8;
const SHARE_MIN = 0.002;

const USER = { name: "Exact: user code", colour: "var(--series-0)", dotted: false };
const KERNEL = { name: "Exact: kernel", colour: "var(--series-3)", dotted: false };
const OFF_CPU = { name: "Exact: off the CPU", colour: "var(--sleep)", dotted: true };
const SAMPLED = { name: "Sampled", colour: "var(--series-1)", dotted: false };

/**
 * @param {import("./data.js").Fields} row
 * @returns {import("./bars.js").BarRow}
 */
function barsOf(row) {
  const exact = Math.max(0, row.exact_ns);
  const off = Math.min(exact, row.off_cpu_ns), kernel = Math.min(exact - off, row.kernel_ns);
  const sampled = `${time(row.sampled_ns)} ±${time(row.sampling_error_ns || 0)}`;
  return {
    name: row.component,
    bars: [{
      text: time(row.exact_ns),
      segments: [
        { value: exact - off - kernel, paint: USER },
        { value: kernel, paint: KERNEL },
        { value: off, paint: OFF_CPU },
      ],
    }, {
      text: sampled, error: row.sampling_error_ns,
      segments: [{ value: row.sampled_ns, paint: SAMPLED }],
    }],
    describe: () => [
      row.component,
      `Exact ${time(row.exact_ns)}`,
      row.off_cpu_ns !== null && `${signedTime(-row.off_cpu_ns)} off the CPU`,
      row.kernel_ns !== null && `${signedTime(-row.kernel_ns)} in the kernel`,
      row.indirect_ns !== null && `${signedTime(row.indirect_ns)} indirect`,
      row.unexplained_ns !== null && `${signedTime(row.unexplained_ns)} unexplained`,
      `Sampled ${sampled}`,
    ],
  };
}

/** @param {View} view */
export function versusChart(view) {
  const all = fieldsOf(tableIn(view, "vs_perf")).filter((row) => row.sampled_ns !== null);
  const least = SHARE_MIN * d3.sum(all, (row) => row.exact_ns);
  const rows = all.filter((row) => Math.max(row.exact_ns, row.sampled_ns) > least);
  if (!rows.length) return null;

  const figure = new Figure("Exact against sampled time");
  follow(["width"], () => drawBars(figure, rows.slice(0, ROWS_MAX).map(barsOf), state.width,
    (ns) => instant(ns, ns / 100)));
  return panel("versus-chart", wholeRun(), figure.element,
    legend([USER, KERNEL, OFF_CPU, SAMPLED]),
    caption("A whisker is the 95% interval of the samples."));
}
