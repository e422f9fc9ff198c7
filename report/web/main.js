// Puts the page together.
import { change, followAddress, link } from "./address.js";
import { patterns } from "./colours.js";
import { data } from "./data.js";
import { fill, html, printable } from "./dom.js";
import { tooltip } from "./figure.js";
import { digest, findingList } from "./findings.js";
import { markSaid, omissions, pageParts, partElement, sectionElement } from "./sections.js";
import { apply } from "./state.js";
import { toolbar } from "./toolbar.js";

/** What the chosen view says before its first table is the verdict. */
function verdict() {
  const { name, sections } = data.views[0];
  const end = sections.findIndex(({ table }) => table && !table.hidden && table.rows.length);
  const [first, ...rest] = sections.slice(0, Math.max(1, end < 0 ? sections.length : end));
  const title = String(first.text || "Scaler report");

  markSaid(title);
  document.title = printable(title);
  return html("header", {}, html("h1", {}, title), ...rest.map(sectionElement), findingList(),
    name !== "diff" && digest());
}

/**
 * Lists the sections, and marks the one that is being read.
 * @param {{ id: string, title: string }[]} parts
 * @param {HTMLElement} nav
 * @param {HTMLSelectElement} menu stands in for it on a narrow screen
 */
function navigate(parts, nav, menu) {
  const links = parts.map(({ id, title }) => link({ section: id }, title));
  const mark = () => {
    const reached = parts.filter(({ id }) => {
      const section = /** @type {Element} */ (document.getElementById(id));
      return section.getBoundingClientRect().top < window.innerHeight / 3;
    }).pop() || parts[0];
    links.forEach((each, i) => each.setAttribute("aria-current", String(parts[i] === reached)));
    menu.value = reached.id;
  };
  fill(nav, [html("b", {}, "Scaler"), ...links]);
  fill(menu, parts.map(({ id, title }) => html("option", { value: id }, title)));
  document.addEventListener("scroll", mark, { passive: true });
  mark();
}

function start() {
  const nav = html("nav", { "aria-label": "Sections" });
  const menu = html("select", {
    id: "menu", "aria-label": "Sections",
    onchange: (event) => change({ section: event.target.value }),
  });
  const main = html("main");
  const measure = () => apply({ width: main.clientWidth });
  document.body.append(nav, html("div", { id: "column" }, toolbar(menu), main), tooltip,
    patterns());
  measure();

  const top = verdict(), parts = pageParts();
  fill(main, [top, ...parts.map(partElement), omissions()]);
  navigate(parts, nav, menu);
  window.addEventListener("resize", measure);
  followAddress();
}

start();
