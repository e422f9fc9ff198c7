// Cuts tables to the selected range. They keep their columns and their order's rule.
import { data, fieldsOf } from "./data.js";
import { instant } from "./format.js";
import { identify, isFigure, KEYS, sheet, summed } from "./sheets.js";
import { oncePerRange, state } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

/**
 * @typedef {object} Rule
 * @property {SheetName} from has the figures that add up; any other column is left out
 * @property {string[]} [key] names a row, if the sheet's own key does not
 * @property {string[]} [kept] columns that are the same in any range
 * @property {string} size a figure that is above 0 in the rows that there are
 * @property {(row: Fields, all: Fields[]) => Fields} [derive] further figures
 * @property {(row: Fields) => number} rank
 */

/** @param {Fields} row */
function active(row) {
  return Math.max(0, row.self_ns - row.idle_ns);
}

/** @type {WeakMap<Fields[], number>} */
const totals = new WeakMap();

/**
 * @param {Fields} row
 * @param {Fields[]} all
 * @param {(row: Fields) => number} size the same for every row of `all`
 */
function shareOf(row, all, size) {
  if (!totals.has(all)) totals.set(all, d3.sum(all, size));
  return size(row) / (totals.get(all) || 1);
}

/** @type {Rule} */
const CALLS = {
  from: "calls", size: "total_ns", rank: (row) => row.total_ns,
  derive: (row) => ({ mean_ns: row.count >= 1 ? row.total_ns / row.count : null }),
};

/** @type {Rule} */
const LINES = { from: "lines", kept: ["where"], size: "total_ns", rank: (row) => row.self_ns };

/**
 * By "VIEW/TABLE", or else by the table's key.
 * @type {Record<string, Rule>}
 */
const RULES = {
  "summary/components": {
    from: "components", size: "self_ns", rank: active,
    derive: (row, all) => (
      { share: shareOf(row, all, active), on_cpu_ns: row.self_ns - row.off_cpu_ns }),
  },
  "calls": CALLS,
  "flow": { ...CALLS, key: ["caller", "callee"] },
  "functions": {
    from: "functions", kept: ["where"], size: "samples", rank: (row) => row.sampled_ns,
    derive: (row, all) => ({ share: shareOf(row, all, (each) => each.sampled_ns) }),
  },
  "threads": {
    from: "threads", kept: ["pid", "name"], size: "time_ns",
    rank: (row) => row.time_ns - row.blocked_ns - row.preempted_ns,
    derive: (row) => ({ on_cpu_ns: row.time_ns - row.blocked_ns - row.preempted_ns }),
  },
  "lines": LINES,
  "lines/": { ...LINES, size: "own_ns", rank: (row) => row.own_ns },
};

/** @type {Map<Table, Rule>} */
const ruled = new Map();
for (const { name, sections } of data.views) {
  for (const { table } of sections) {
    const rule = table && (RULES[`${name}/${table.key || ""}`] ||
      ((name === table.key || name === "summary") && RULES[String(table.key)]));
    if (table && rule) ruled.set(table, rule);
  }
}

/**
 * Each of a table's rows with its figures for the range; null if it has none.
 * @param {Fields[]} wholes
 * @param {Rule} rule
 */
function rowsInRange(wholes, { from, key = KEYS[from], size, derive }) {
  const all = summed(sheet(from), key);
  const sums = new Map(all.map((row) => [identify(row, key), row]));
  // Overloads of a function have one name, and share its figures as they do in the whole run.
  const namesakes = d3.group(wholes, (row) => identify(row, key));

  return wholes.map((whole) => {
    const sum = sums.get(identify(whole, key)), peers = namesakes.get(identify(whole, key)) || [];
    if (!sum || !(sum[size] > 0 || sum.count > 0)) return null;
    const part = peers.length > 1 ? whole[size] / d3.sum(peers, (row) => row[size]) || 0 : 1;
    const row = Object.fromEntries(Object.entries(sum).filter(([field]) => isFigure(field))
      .map(([field, value]) => [field, value * part]));
    return { ...row, ...(derive && derive(row, all)) };
  });
}

/**
 * @param {Table} table
 * @param {Rule} rule
 * @returns {Table}
 */
function cut(table, rule) {
  const wholes = fieldsOf(table);
  const kept = [...(rule.key || KEYS[rule.from]), ...(rule.kept || [])];
  const rows = rowsInRange(wholes, rule).flatMap((row, i) => (row ? [{ row, i }] : []))
    .sort((a, b) => rule.rank(b.row) - rule.rank(a.row))
    .map(({ row, i }) => table.columns.map(({ key, unit }, j) => {
      if (kept.includes(key)) return table.rows[i][j];
      if (wholes[i][key] === null || typeof row[key] !== "number") return null;
      const value = Math.max(0, row[key]);
      // What happened at all must not round to nothing.
      const rounded = unit === "count" && value ? Math.max(1, Math.round(value)) : value;
      return { value: rounded, estimated: value > 0 };
    }));
  const shown = table.key === "components" ? 0 : table.shown;
  return { ...table, rows, count: rows.length, shown };
}

/**
 * The table for the range; null without one, or if the table cannot be cut.
 * @param {Table | null} table
 */
export function cutToRange(table) {
  const rule = table && ruled.get(table);
  return table && rule && state.range && data.sheets
    ? oncePerRange(table, () => cut(table, rule)) : null;
}

/** @param {Table | null} table */
export function inRange(table) {
  return cutToRange(table) || table;
}

/**
 * When a slice begins.
 * @param {number} slice
 */
export function sliceNs(slice) {
  const overview = /** @type {Overview} */ (data.overview);
  return overview.startNs + slice * overview.sliceNs;
}

/** @param {number} slice */
export function sliceLabel(slice) {
  return instant(sliceNs(slice), sliceNs(1) - sliceNs(0));
}

/** @param {SliceRange} range */
export function rangeLabel({ first, end }) {
  return `${sliceLabel(first)} to ${sliceLabel(end)}`;
}

/**
 * What a table that follows the range says of that.
 * @param {SliceRange} range
 */
export function rangeScope(range) {
  const run = data.sheets && data.sheets.oneOfSeveral ? " of the first run" : "";
  return `Estimated for ${rangeLabel(range)}${run}.`;
}
