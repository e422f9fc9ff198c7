// Links from a name in any table to the calls and lines of that function or component.
import { link } from "./address.js";
import { data, fieldsOf } from "./data.js";
import { sheet } from "./sheets.js";

/** @typedef {import("./data.js").Fields} Fields */

/** The columns that name a component, if one has that name. */
const COMPONENT_KEYS = /(^|\.)(component|name|caller|callee|busiest)$/;

/** @type {Record<string, string>} */
const OWNERS = { symbol: "callee", dearest: "callee", calling_function: "caller" };

const hasSource = Boolean(data.flames && data.flames.frames.length > 1);

/** For each component, the names of its functions that the page knows more of. */
const known = d3.group([
  ...sheet("frames"), ...sheet("aliases"), ...sheet("functions"),
  ...sheet("calls").map(({ callee, symbol }) => ({ component: callee, function: symbol })),
], (row) => row.component);
const functions = d3.group([...known.values()].flat(), (row) => row.function);

/**
 * Whether there is anything to show of it. Either name may be "".
 * @param {{ function: string, component: string }} subject
 */
export function isKnown(subject) {
  return hasSource && (subject.function ? functions.has(subject.function)
    : known.has(subject.component));
}

/** @param {Frame} frame */
export function isNamed({ kind, name }) {
  return kind === "function" && name !== "[unknown]";
}

/**
 * @param {string} name of a function, or ""
 * @param {string | null} component
 * @param {string} label
 */
export function functionLink(name, component, label) {
  return link({ section: "source", search: "", function: name, component: component || "" }, label);
}

/**
 * The link of a table's cell; null if it names nothing that has calls or lines.
 * @param {Column} column
 * @param {Fields} row
 */
export function leadOf({ key, unit }, row) {
  const label = row[key];
  if (!hasSource || typeof label !== "string") return null;
  if (key === "where") {
    const [spot = row] = fieldsOf(row.source);
    return spot.function ? functionLink(spot.function, spot.component, label) : null;
  }
  if (unit === "symbol") {
    const owner = row[OWNERS[key] || key.replace(/function$/, "component")];
    const owners = (functions.get(label) || []).map(({ component }) => component);
    if (label === "[unknown]") return known.has(owner) ? functionLink("", owner, label) : null;
    return functionLink(label, owners.includes(owner) ? owner : null, label);
  }
  // A thread is often named after its program.
  const isComponent = COMPONENT_KEYS.test(key) && !(key.endsWith("name") && "tid" in row);
  return isComponent && known.has(label) ? functionLink("", label, label) : null;
}
