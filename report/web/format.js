// Numbers as the text report writes them.

/** @type {[string, number][]} */
const TIME_UNITS = [["s", 1e9], ["ms", 1e6], ["us", 1e3]];

/** @param {number} value */
export function ratio(value) {
  const size = Math.abs(value);
  return value.toFixed(size < 9.995 ? 2 : Number(size < 99.95));
}

/** @param {number} ns */
export function time(ns) {
  const size = Math.abs(ns);
  if (size < 0.05) return "0";
  const unit = TIME_UNITS.find(([, unitNs]) => size >= 0.9995 * unitNs);
  if (unit) return `${ratio(ns / unit[1])} ${unit[0]}`;
  return `${ns.toFixed(Number(size < 9.95 && !Number.isInteger(ns)))} ns`;
}

/**
 * A point in time, with the digits that tell it from one a `stepNs` away.
 * @param {number} ns
 * @param {number} stepNs
 */
export function instant(ns, stepNs) {
  const [name, unitNs] = TIME_UNITS.find(([, size]) => ns >= size) || ["ns", 1];
  const decimals = Math.max(0, Math.ceil(Math.log10(unitNs / stepNs)) + 1);
  return ns ? `${Number((ns / unitNs).toFixed(Math.min(decimals, 9)))} ${name}` : "0";
}

/** @param {number} ns */
export function signedTime(ns) {
  return (ns >= 0.05 ? "+" : "") + time(ns);
}

/** @param {number} value */
export function count(value) {
  if (value < 100) return String(Number(value.toPrecision(3)));
  return Math.round(value).toLocaleString("en-US");
}

/**
 * "1 call", "2,000 calls"
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} value */
export function share(value) {
  return `${(100 * value).toFixed(1)}%`;
}

/** @type {Partial<Record<Unit, (value: number) => string>>} */
const BY_UNIT = {
  ns: time, signed_ns: signedTime, count, share, ratio, flag: (value) => (value ? "yes" : "no"),
};

/**
 * @param {Unit} unit
 * @param {number} value
 */
export function number(unit, value) {
  return (BY_UNIT[unit] || String)(value);
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * "rank.cc:41"; null without a line.
 * @param {{ file?: string | null, line?: number | null }} spot
 */
export function placeOf({ file, line }) {
  return file && line ? `${file.slice(file.lastIndexOf("/") + 1)}:${line}` : null;
}
