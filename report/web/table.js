// Any view's table: sorted by its headers, searched, and cut to the range.
import { componentPaint, paintOfState, swatch } from "./colours.js";
import { cellOf, fieldsOf } from "./data.js";
import { fill, html } from "./dom.js";
import { scroller, wholeRun } from "./figure.js";
import { count, number } from "./format.js";
import { leadOf } from "./leads.js";
import { cutToRange, rangeScope } from "./range.js";
import { follow, matches, state } from "./state.js";

const ROWS_AT_FIRST = { least: 4, most: 12 };
const INDENT_MAX = 24;

/** @typedef {{ column: number, descending: boolean }} Order */

/** @param {Column} column */
function isText({ unit }) {
  return unit === "word" || unit === "name" || unit === "symbol";
}

/**
 * The indexes of the columns that have something to say.
 * @param {Table} table
 */
function shownColumns({ columns, rows }) {
  return d3.range(columns.length).filter((i) => columns[i].title && rows.some((row) => {
    const { value } = cellOf(row[i]);
    return value !== null && (value !== 0 || !columns[i].sparse);
  }));
}

/**
 * @param {Column} column
 * @param {Cell} cell
 * @param {Element | null} [lead] a link that stands for its text
 * @returns {import("./dom.js").Child[]}
 */
function contents({ unit, title, blank }, { value, error, estimated }, lead) {
  if (typeof value === "string") {
    if (title === "State") return [swatch(paintOfState(value)), value];
    return [title === "Component" && swatch(componentPaint(value)), lead || value];
  }
  if (typeof value !== "number") return [!blank && html("span", { class: "faint" }, "-")];
  return [
    (estimated ? "~" : "") + number(unit, value),
    error ? html("span", { class: "faint" }, ` ±${number(unit, error)}`) : null,
  ];
}

/**
 * @param {Column} column
 * @param {Cell} cell
 * @param {Element | null} lead
 */
function cellElement(column, cell, lead) {
  const element = html("td", { class: column.code ? "code" : column.unit },
    ...contents(column, cell, lead));
  if (cell.indent) element.style.paddingLeft = `${Math.min(cell.indent, INDENT_MAX) + 1}ch`;
  if (column.unit === "share") element.style.setProperty("--share", String(cell.value || 0));
  return element;
}

/**
 * @param {Table} table
 * @param {number[]} columns
 * @param {Row} row
 */
function rowElement(table, columns, row) {
  const [fields] = fieldsOf({ ...table, rows: [row] });
  return html("tr", {}, ...columns.map((i) => (
    cellElement(table.columns[i], cellOf(row[i]), leadOf(table.columns[i], fields)))));
}

/**
 * Nulls come last either way.
 * @param {Row[]} rows
 * @param {Order} order
 */
function sorted(rows, { column, descending }) {
  return [...rows].sort((first, second) => {
    const a = cellOf(first[column]).value, b = cellOf(second[column]).value;
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (Number(a > b) - Number(a < b)) * (descending ? -1 : 1);
  });
}

/** @param {Table} table */
function found({ columns, rows, fixed }) {
  if (fixed || !state.search) return rows;
  return rows.filter((row) => matches(
    columns.map((column, i) => (isText(column) ? String(cellOf(row[i]).value || "") : ""))));
}

/**
 * @param {Table} table
 * @param {number} column
 * @param {Order | null} order
 * @param {(order: Order) => void} sortBy
 */
function header(table, column, order, sortBy) {
  const { key, title, unit } = table.columns[column];
  const current = order && order.column === column ? order : null;
  const descending = current ? !current.descending : !isText(table.columns[column]);
  const label = title === "+-" ? "±" : title;
  return html("th", {
    class: unit, scope: "col", "aria-sort": current && (descending ? "ascending" : "descending"),
  }, table.fixed ? label : html("button", {
    "data-key": key, onclick: () => sortBy({ column, descending }),
  }, label));
}

/** @param {Table} table */
export function figuresElement(table) {
  return html("dl", { class: "figures" }, ...shownColumns(table).map((i) => html("div", {},
    html("dt", {}, table.columns[i].title),
    html("dd", {}, ...contents(table.columns[i], cellOf(table.rows[0][i]))))));
}

/**
 * What the rows are, where that is not all of the whole run.
 * @param {Table} table
 * @param {boolean} cut
 * @param {number} matching
 */
function scopeOf(table, cut, matching) {
  return [
    state.range && (cut ? rangeScope(state.range) : "For the whole run."),
    matching < table.rows.length && `${count(matching)} of ${count(table.rows.length)} rows match.`,
    table.rows.length < table.count &&
      `This page holds the first ${count(table.rows.length)} of ${count(table.count)} rows.`,
  ].filter(Boolean).join(" ");
}

/**
 * An element for a table, and a function that draws it anew.
 * @param {() => { table: Table, cut: boolean }} source
 */
export function sortableTable(source) {
  const element = html("div", { class: "table" });
  /** @type {Order | null} */
  let order = null;
  let whole = false;

  function draw() {
    const { table, cut } = source();
    const columns = shownColumns(table);
    const rows = order ? sorted(found(table), order) : found(table);
    const { least, most } = ROWS_AT_FIRST;
    const atFirst = Math.max(least, Math.min(most, table.shown || most));
    const long = rows.length > atFirst + 1 && !table.columns.some(({ code }) => code);
    const focused = element.querySelector(":focus");

    fill(element, [
      table.title && html("h3", {}, table.title),
      rows.length > 0 && scroller(html("table", { "data-key": table.key },
        html("thead", {}, html("tr", {}, ...columns.map((i) => header(table, i, order, (next) => {
          order = next;
          draw();
        })))),
        html("tbody", {}, ...(long && !whole ? rows.slice(0, atFirst) : rows)
          .map((row) => rowElement(table, columns, row))))),
      html("p", { class: "scope" }, long && html("button", {
        class: "link", "data-key": "more", onclick: () => {
          whole = !whole;
          draw();
        },
      }, whole ? "Show fewer" : `Show all ${count(rows.length)}`),
      scopeOf(table, cut, rows.length)),
    ]);
    const again = focused && [...element.querySelectorAll("button")]
      .find((button) => button.dataset.key === focused.getAttribute("data-key"));
    if (again) again.focus();
  }
  return { element, draw };
}

/** @param {Table} table */
export function tableElement(table) {
  if (table.figures) {
    return html("div", {}, table.title && html("h3", {}, table.title), wholeRun(),
      figuresElement(table));
  }
  const { element, draw } = sortableTable(() => {
    const cut = cutToRange(table);
    return { table: cut || table, cut: Boolean(cut) };
  });
  follow(["search", "range"], draw);
  return element;
}
