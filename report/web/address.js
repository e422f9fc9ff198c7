// Keeps the state in the URL, as in #calls?search=read&range=3-9, so that Back, Forward, a reload
// and a shared link all show what was on the screen.
import { data } from "./data.js";
import { html } from "./dom.js";
import { apply, DEFAULTS, state } from "./state.js";

/** @typedef {import("./state.js").Changes} Changes */

/** Safari refuses more than 100 changes of the history in 30 s. */
const SETTLE_MS = 350;

const TEXTS = /** @type {Exclude<keyof typeof DEFAULTS, "range">[]} */ (
  Object.keys(DEFAULTS).filter((key) => key !== "section" && key !== "range"));

/** @type {WeakMap<Element, Changes>} */
const targets = new WeakMap();

/** Whether the last step was a key in a search field. The keys that follow add no step. */
let typing = false;

/** @param {Changes} changes */
function addressOf(changes) {
  const next = { ...state, ...changes };
  const query = new URLSearchParams();
  if (next.range) query.set("range", `${next.range.first}-${next.range.end}`);
  for (const key of TEXTS) if (next[key]) query.set(key, next[key]);
  return `#${next.section}${String(query) && "?"}${query}`;
}

/**
 * Null unless it is a part of this page's run.
 * @param {string} text
 */
function parseRange(text) {
  const [, first, end] = (/^(\d+)-(\d+)$/.exec(text) || []).map(Number);
  const slices = data.overview ? data.overview.slices : 0;
  return first < end && end <= slices && end - first < slices ? { first, end } : null;
}

function readAddress() {
  const [section, ...rest] = window.location.hash.slice(1).split("?");
  const query = new URLSearchParams(rest.join("?"));
  const read = { ...DEFAULTS, section, range: parseRange(query.get("range") || "") };
  for (const key of TEXTS) read[key] = query.get(key) || "";
  return read;
}

function refreshLinks() {
  for (const anchor of document.querySelectorAll("a")) {
    anchor.href = addressOf(targets.get(anchor) || {});
  }
}

function rememberScroll() {
  window.history.replaceState({ top: window.scrollY }, "");
}

function showSection() {
  const section = document.getElementById(state.section);
  if (section) section.scrollIntoView();
  else window.scrollTo(0, 0);
}

/**
 * Tables above what the reader is using may grow or shrink, and it must stay where it is.
 * @param {Changes} changes
 */
function applyInPlace(changes) {
  const active = document.activeElement;
  const anchor = active && active.closest("main section");
  const box = anchor && anchor.getBoundingClientRect();
  apply(changes);
  if (anchor && box && box.bottom > 0 && box.top < window.innerHeight) {
    window.scrollBy(0, anchor.getBoundingClientRect().top - box.top);
  }
}

/**
 * One step of the history. With a section, it also goes there.
 * @param {Changes} changes
 */
export function change(changes) {
  const address = addressOf(changes);
  if (address !== addressOf({})) {
    rememberScroll();
    window.history.pushState(null, "", address);
  }
  typing = false;
  applyInPlace(changes);
  refreshLinks();
  if (changes.section) showSection();
}

/** @param {string} search as far as it has been typed */
export function typeSearch(search) {
  if (typing) window.history.replaceState(null, "", addressOf({ search }));
  if (typing) applyInPlace({ search });
  change({ search });
  typing = true;
}

/**
 * A link that changes some settings and keeps the others, also when opened in another tab.
 * @param {Changes} changes
 * @param {import("./dom.js").Child[]} children
 */
export function link(changes, ...children) {
  const anchor = html("a", {
    href: addressOf(changes),
    onclick: (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      change(changes);
    },
  }, ...children);
  targets.set(anchor, changes);
  return anchor;
}

/** Shows what the address says, now and whenever the browser changes it. */
export function followAddress() {
  function arrive() {
    const place = window.history.state;
    typing = false;
    apply(readAddress());
    refreshLinks();
    if (place) window.scrollTo(0, place.top);
    else showSection();
  }

  let timer = 0;
  window.history.scrollRestoration = "manual";
  window.addEventListener("popstate", arrive);
  document.addEventListener("scroll", () => {
    window.clearTimeout(timer);
    timer = window.setTimeout(rememberScroll, SETTLE_MS);
  }, { passive: true });
  window.addEventListener("beforeunload", rememberScroll);
  arrive();
}
