// The bar that stays on top: the search, the selected range, the theme, and on a narrow screen the
// menu of sections.
import { change, typeSearch } from "./address.js";
import { data } from "./data.js";
import { fill, html } from "./dom.js";
import { rangeLabel, sliceNs } from "./range.js";
import { follow, state } from "./state.js";

function themeButton() {
  const { dataset } = document.documentElement;
  const dark = window.matchMedia("(prefers-color-scheme: dark)");
  const paint = () => {
    const chosen = state.theme === "dark" || state.theme === "light";
    dataset.theme = chosen ? state.theme : ["light", "dark"][Number(dark.matches)];
  };
  dark.addEventListener("change", paint);
  follow(["theme"], paint);
  return html("button", {
    id: "theme", title: "Light or dark", "aria-label": "Light or dark",
    onclick: () => change({ theme: dataset.theme === "dark" ? "light" : "dark" }),
  }, "◐");
}

/** @param {SliceRange} range */
function rangeChip(range) {
  const [from, to] = [range.first, range.end].map((slice) => Math.round(sliceNs(slice) / 1e3));
  return [
    html("button", {
      id: "whole-run", title: "Show the whole run (Escape)", onclick: () => change({ range: null }),
    }, `${rangeLabel(range)} ×`),
    html("code", { title: "Makes a page of this range, in finer slices and with every figure" },
      `${data.command} --from=${from}us --to=${to}us`),
  ];
}

/**
 * @param {string} label
 * @param {import("./dom.js").Props} props
 */
export function searchField(label, props) {
  const field = html("input", {
    type: "search", placeholder: label, "aria-label": label, ...props,
    oninput: (event) => typeSearch(event.target.value),
  });
  follow(["search"], () => {
    field.value = state.search;
  });
  return field;
}

/** @param {Element} menu */
export function toolbar(menu) {
  const search = searchField("Search the report", { id: "search", placeholder: "Search ( / )" });
  const range = html("div", { class: "range", role: "status" });

  follow(["range"], () => fill(range, state.range ? rangeChip(state.range) : []));
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !document.querySelector("[type=search]:focus")) search.focus();
    else if (event.key === "Escape") change(state.search ? { search: "" } : { range: null });
    else return;
    event.preventDefault();
  });
  return html("div", { id: "toolbar" }, menu, search, range, themeButton());
}
