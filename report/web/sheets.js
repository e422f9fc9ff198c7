// Sums the page's figures for the selected range, by when each arose.
import { data } from "./data.js";
import { oncePerRange, state } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

/** @type {Record<SheetName, string[]>} */
export const KEYS = {
  components: ["name"],
  calls: ["caller", "callee", "symbol"],
  functions: ["component", "function", "file"],
  threads: ["run", "part", "tid"],
  frames: ["function", "component"],
  arcs: ["function", "component", "file", "line", "callee", "calleeComponent"],
  lines: ["function", "component", "file", "line"],
  aliases: ["function", "component", "symbol"],
};

/**
 * @param {Amount} amount
 * @param {SliceRange | null} range
 */
export function sumOf(amount, range) {
  if (!range) return amount[0];
  let sum = 0;
  for (let i = 1; i < amount.length; i += 2) {
    if (amount[i] >= range.first && amount[i] < range.end) sum += amount[i + 1];
  }
  return sum;
}

/**
 * A sheet's rows for the selected range. They are shared, so leave them as they are.
 * @param {SheetName} name
 */
export function sheet(name) {
  const { sheets } = data, { range } = state;
  return !sheets ? [] : oncePerRange(sheets[name], () => sheets[name].map(([key, figures]) => {
    /** @type {Fields} */
    const row = {};
    KEYS[name].forEach((part, i) => {
      row[part] = sheets.names[key[i]];
    });
    for (const [figure, amount] of Object.entries(figures)) row[figure] = sumOf(amount, range);
    return row;
  }));
}

/**
 * @param {Fields} row
 * @param {string[]} key
 */
export function identify(row, key) {
  return JSON.stringify(key.map((part) => row[part]));
}

/**
 * One row for each distinct key, with the sums of the figures.
 * @param {Fields[]} rows of a sheet
 * @param {string[]} key
 * @returns {Fields[]}
 */
export function summed(rows, key) {
  return [...d3.group(rows, (row) => identify(row, key)).values()].map(([first, ...rest]) => {
    const sum = { ...first };
    for (const figure of Object.keys(sum).filter(isFigure)) {
      sum[figure] += d3.sum(rest, (row) => row[figure]);
    }
    return sum;
  });
}

/** @param {string} field of a sheet's row */
export function isFigure(field) {
  return /_ns$|^(count|samples|calls|calls_in)$/.test(field);
}
