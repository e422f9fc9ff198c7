// What the reader has chosen, which every table and picture follows.

export const DEFAULTS = {
  /** The id of the section that a link led to. */
  section: "",
  search: "",
  /** @type {SliceRange | null} */
  range: null,
  /** "light" or "dark"; otherwise the system's. */
  theme: "",
  /** The function whose calls and lines are shown; without one, the component. */
  function: "",
  component: "",
  /** Of the flame graph, and then of the one of two sides: what it shows, and the widest frame. */
  clock: "",
  tree: "",
  zoom: "",
  changeClock: "",
  changeZoom: "",
  /** The node that fills the overview by thread. */
  rows: "",
};

export const state = {
  ...DEFAULTS,
  /** Of the page's main column. */
  width: 0,
};

/** @typedef {keyof typeof state} Setting */
/** @typedef {Partial<typeof state>} Changes */

/** @type {{ settings: Setting[], react: () => void }[]} */
const followers = [];

/**
 * Calls `react` now, and whenever one of the settings changes.
 * @param {Setting[]} settings
 * @param {() => void} react
 */
export function follow(settings, react) {
  followers.push({ settings, react });
  react();
}

/**
 * Leaves the address as it is. What the reader does goes through address.js.
 * @param {Changes} changes
 */
export function apply(changes) {
  const changed = /** @type {Setting[]} */ (Object.keys(changes))
    .filter((key) => JSON.stringify(changes[key]) !== JSON.stringify(state[key]));
  Object.assign(state, changes);
  for (const { settings, react } of followers) {
    if (settings.some((setting) => changed.includes(setting))) react();
  }
}

/** @type {Map<unknown, any>} */
const results = new Map();
follow(["range"], () => results.clear());

/**
 * Keeps a result until the range changes, so that a search need not work it out again for each key.
 * @template T
 * @param {unknown} key
 * @param {() => T} work
 * @returns {T}
 */
export function oncePerRange(key, work) {
  if (!results.has(key)) results.set(key, work());
  return results.get(key);
}

/**
 * Whether every word of the search is in one of the names.
 * @param {(string | null)[]} names
 */
export function matches(names) {
  const text = names.join("\n").toLowerCase();
  return state.search.toLowerCase().split(" ").every((word) => text.includes(word));
}

/** Whether the page is as narrow as a phone's. style.css has the same limit. */
export function isNarrow() {
  return window.innerWidth <= 600;
}
