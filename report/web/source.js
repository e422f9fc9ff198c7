// One function's callers, callees and source, or one component's functions, calls and lines.
import { data, fieldsOf, tableIn, viewNamed } from "./data.js";
import { fill, html } from "./dom.js";
import { panel } from "./figure.js";
import { placeOf } from "./format.js";
import { functionLink } from "./leads.js";
import { cutToRange } from "./range.js";
import { sheet, summed } from "./sheets.js";
import { follow, isNarrow, state } from "./state.js";
import { figuresElement, sortableTable } from "./table.js";

/** @typedef {import("./data.js").Fields} Fields */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{ function: string, component: string }} Subject */

const ROWS_AT_FIRST = 6;

/** @type {Record<string, [string | null, Unit]>} */
const COLUMNS = {
  share: ["Share", "share"], self_ns: ["Self", "ns"], total_ns: ["Total", "ns"],
  off_cpu_ns: ["Off CPU", "ns"], function: ["Function", "symbol"],
  component: ["Component", "name"], where: ["Line", "name"], call: ["The call", "name"],
  line: ["Line", "id"], text: ["Source", "name"],
};

const WITHOUT_TEXT = {
  changed: "has changed since it was profiled",
  missing: "could not be read when this page was made",
  unchecked: "may have changed, which the input does not tell",
};

const files = new Map((data.sheets ? data.sheets.files : []).map((file) => [file.path, file]));

/**
 * @param {string} key
 * @param {string | null} title
 * @param {string[]} keys of its columns
 * @param {Fields[]} rows
 * @returns {Table}
 */
function tableOf(key, title, keys, rows) {
  const timed = Boolean(data.flames && data.flames.timed), listing = key === "listing";
  const columns = keys.map((each) => {
    const [heading, unit] = COLUMNS[each];
    return {
      key: each, title: heading, unit: unit === "ns" && !timed ? "count" : unit,
      sparse: each === "off_cpu_ns", blank: listing, code: each === "text",
    };
  });
  /** @type {(row: Fields, each: string) => Row[number]} */
  const cell = (row, each) => {
    if (row[each] === undefined || (listing && row[each] === 0)) return null;
    const estimated = Boolean(state.range && each.endsWith("_ns") && row[each]);
    return { value: row[each], estimated };
  };
  return {
    key, title, figures: false, hidden: false, fixed: listing, shown: ROWS_AT_FIRST,
    count: rows.length, columns, rows: rows.map((row) => keys.map((each) => cell(row, each))),
  };
}

/**
 * @param {Table} table
 * @param {boolean} cut
 */
function drawn(table, cut = true) {
  if (!table.rows.length) return null;
  const { element, draw } = sortableTable(() => ({ table, cut }));
  draw();
  return element;
}

/**
 * Those that have time, longest first, each with its share of `all`.
 * @param {Fields[]} rows
 * @param {string} figure
 * @param {number} all
 */
function ranked(rows, figure, all) {
  return rows.filter((row) => row.total_ns > 0)
    .map((row) => /** @type {Fields} */ ({ ...row, share: row[figure] / all || 0 }))
    .sort((a, b) => b[figure] - a[figure] || b.total_ns - a.total_ns);
}

/**
 * @param {Fields} row
 * @returns {Fields}
 */
function named(row) {
  return { ...row, function: row.function || "[unknown]" };
}

/**
 * The rows of the table of calls that a test picks.
 * @param {string} title
 * @param {(row: Fields) => boolean} wanted
 */
function countedCalls(title, wanted) {
  const whole = tableIn(viewNamed("calls"), "calls"), cut = cutToRange(whole), table = cut || whole;
  if (!table) return null;
  const fields = fieldsOf(table), rows = table.rows.filter((_, i) => wanted(fields[i]));
  return drawn({ ...table, key: "counted", title, rows, count: rows.length, shown: ROWS_AT_FIRST },
    Boolean(cut));
}

/**
 * Some lines of one file, with the text around them where the page holds it.
 * @param {string} path
 * @param {Fields[]} lines
 * @param {number} all
 * @returns {Child[]}
 */
function listingOf(path, lines, all) {
  const file = /** @type {SourceFile} */ (files.get(path));
  const timed = new Map(ranked(summed(lines, ["line"]), "total_ns", all)
    .map((row) => [row.line, row]));
  const texts = new Map(file.lines);
  const numbers = [...new Set([...timed.keys()].flatMap((line) => (
    d3.range(line - file.context, line + file.context + 1)
      .filter((near) => near === line || texts.has(near)))))].sort((a, b) => a - b);
  const rows = numbers.flatMap((line, i) => [
    ...(i && texts.size && line > numbers[i - 1] + 1 ? [{ text: "⋮" }] : []),
    { ...timed.get(line), line, text: texts.get(line) },
  ]);
  const times = isNarrow() && texts.size ? [] : ["total_ns", "self_ns", "off_cpu_ns"];
  return [
    drawn(tableOf("listing", path, ["share", ...times, "line", "text"], rows)),
    file.state !== "unchanged" && html("p", { class: "note" },
      `This file ${WITHOUT_TEXT[file.state]}, so the page holds none of its text.`),
  ];
}

/**
 * A call is known by the name that was called, such as memcpy, and a sample by the code that ran.
 * @param {Subject} subject
 */
function namesOf(subject) {
  const aliases = sheet("aliases").filter((row) => (
    !subject.component || row.component === subject.component));
  const hasOwn = sheet("frames").some((row) => row.function === subject.function);
  return new Set([subject.function, ...aliases.flatMap((row) => [
    ...(row.function === subject.function ? [row.symbol] : []),
    ...(row.symbol === subject.function && !hasOwn ? [row.function] : []),
  ])]);
}

/**
 * @param {Subject} subject
 * @returns {Child[]}
 */
function ofFunction(subject) {
  const names = namesOf(subject);
  /** @type {(name: string, component: string) => boolean} */
  const is = (name, component) => (
    names.has(name) && (!subject.component || component === subject.component));
  const own = (/** @type {Fields} */ row) => is(row.function, row.component);
  const frames = sheet("frames").filter(own), [sum] = summed(frames, []);
  const all = sum ? sum.total_ns : 0;
  const columns = ["share", "total_ns", "off_cpu_ns", "function", "component"];
  const callers = sheet("arcs").filter((arc) => is(arc.callee, arc.calleeComponent))
    .map((arc) => ({ ...arc, call: placeOf(arc) }));
  const callees = sheet("arcs").filter(own).map((arc) => (
    { ...arc, function: arc.callee, component: arc.calleeComponent, call: placeOf(arc) }));
  const neighbours = Object.entries({ Callers: callers, Callees: callees }).map(([title, rows]) => (
    drawn(tableOf(title.toLowerCase(), title, [...columns, "call"],
      ranked(summed(rows.map(named), ["function", "component", "call"]), "total_ns", all)))));
  const lines = d3.group(ranked(sheet("lines").filter(own), "total_ns", all), ({ file }) => file);
  const owners = subject.component ? [subject.component] : frames.map((row) => row.component);

  return [
    html("h3", {}, [...names].join(", or "), ...[...new Set(owners)].flatMap((owner, i) => (
      [html("span", { class: "faint" }, i ? ", " : " in "), functionLink("", owner, owner)]))),
    all > 0 ? figuresElement(tableOf("sums", null, ["self_ns", "total_ns", "off_cpu_ns"], [sum]))
      : html("p", {}, `The page holds no time of it${state.range ? " in this range" : ""}.`),
    ...[...lines].flatMap(([path, rows]) => listingOf(path, rows, all)),
    all > 0 && !lines.size && html("p", { class: "note" },
      "No line of it is known. That takes debug information (-g), and samples in it."),
    html("div", { class: "neighbours" }, ...neighbours),
    countedCalls("Calls to it from other components", (row) => is(row.symbol, row.callee)),
  ];
}

/**
 * @param {string} name
 * @returns {Child[]}
 */
function ofComponent(name) {
  const own = (/** @type {Fields} */ row) => row.component === name;
  const frames = summed(sheet("frames").filter(own), ["function"]).map(named);
  const lines = sheet("lines").filter(own).map((row) => ({ ...row, where: placeOf(row) }));
  const all = d3.sum(frames, (row) => row.self_ns);
  const figures = ["self_ns", "share", "total_ns", "off_cpu_ns"];
  const parts = [
    drawn(tableOf("own-functions", "Its functions", ["function", ...figures, "component"],
      ranked(frames, "self_ns", all))),
    drawn(tableOf("own-lines", "Its lines", ["where", "function", ...figures, "component"],
      ranked(lines, "self_ns", all))),
    countedCalls("Calls to and from it", ({ caller, callee }) => [caller, callee].includes(name)),
  ];
  return [html("h3", {}, name), ...parts,
    !parts.some(Boolean) && html("p", {}, "The page holds no time of this component.")];
}

/** Until the reader chooses: that of the hot path, or else the one with most time of its own. */
function firstSubject() {
  const [hottest] = fieldsOf(tableIn(viewNamed("summary"), "hot_paths"));
  const spot = (hottest && fieldsOf(hottest.source)[0]) ||
    d3.least(sheet("frames"), (row) => -row.self_ns) || {};
  return { function: spot.function || "", component: spot.component || "" };
}

export function sourcePanel() {
  const element = panel("subject"), first = firstSubject();

  follow(["function", "component", "range", "search", "width"], () => {
    const subject = state.function || state.component ? state : first;
    fill(element, subject.function ? ofFunction(subject) : ofComponent(subject.component));
  });
  return element;
}
