// Making elements. A string only ever becomes text, so no name can become markup.

/** @typedef {Record<string, string | number | boolean | null | ((event: any) => void)>} Props */
/** @typedef {Node | string | null | false | undefined} Child */

const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Spells out what would break a line or reorder it.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(UNPRINTABLE, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) {
    if (child) parent.append(typeof child === "string" ? printable(child) : child);
  }
  return parent;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props} props attributes, and listeners such as onclick
 * @param {Child[]} children
 */
function furnish(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== false) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function html(tag, props = {}, ...children) {
  return furnish(document.createElement(tag), props, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function svg(tag, props = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

const ruler = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));

/** @param {string} text as a picture's label */
export function textWidth(text) {
  if (!ruler.font.startsWith("12px")) {
    ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  }
  return ruler.measureText(text).width;
}

/**
 * As much of a label as fits a width in a picture; "" if too little does.
 * @param {string} label
 * @param {number} width
 */
export function fitted(label, width) {
  if (width < 20) return "";
  const text = printable(label.slice(0, 400));
  const whole = textWidth(text);
  if (whole <= width) return text;
  let length = Math.ceil((text.length * width) / whole);
  while (length > 0 && textWidth(`${text.slice(0, length)}…`) > width) length--;
  return length < 3 ? "" : `${text.slice(0, length)}…`;
}

/**
 * Radio buttons in a row.
 * @template {string} Option
 * @param {string} name unique in the page
 * @param {Option[]} options
 * @param {Option} chosen
 * @param {(option: Option) => void} choose
 */
export function choice(name, options, chosen, choose) {
  const buttons = options.map((value) => html("label", {},
    html("input", {
      type: "radio", name, value, checked: value === chosen, onchange: () => choose(value),
    }),
    html("span", {}, value)));
  return html("div", { class: "choice", role: "radiogroup", "aria-label": name }, ...buttons);
}

/**
 * @param {Element} buttons made by `choice`
 * @param {string} chosen
 */
export function markChosen(buttons, chosen) {
  for (const input of buttons.querySelectorAll("input")) input.checked = input.value === chosen;
}
