// The main findings, for the top of the page, each with links to its evidence.
import { link } from "./address.js";
import { data, fieldsOf, tableIn, viewNamed } from "./data.js";
import { html } from "./dom.js";
import { capitalised, placeOf, time } from "./format.js";
import { isKnown } from "./leads.js";
import { DEFAULTS } from "./state.js";

/** @typedef {import("./data.js").Fields} Fields */

const SHOWN = 5;
const DIGESTED = ["tail", "phases", "waits", "scaling"];

/** @type {Record<string, string>} */
const VIEW_OF_CAUSE = {
  "lock-wait": "waits", "io-wait": "waits", "sleep": "waits", "cpu-contention": "threads",
  "serial-phase": "scaling", "imbalance": "scaling", "lower-ipc": "counters",
};

/**
 * Goes to a section, and undoes whatever could hide the evidence: a finding is of the whole run.
 * @param {string} section
 * @param {string} label
 * @param {import("./state.js").Changes} shown
 */
function evidence(section, label, shown = {}) {
  const { search, range, tree, zoom, changeZoom } = DEFAULTS;
  return link({ section, search, range, tree, zoom, changeZoom, ...shown }, label);
}

/** @param {Fields} finding */
function evidenceLinks(finding) {
  const search = [finding.function, finding.component].filter(Boolean).join(" ");
  const usual = finding.caller ? "calls" : "functions";
  const special = VIEW_OF_CAUSE[finding.cause];
  const [source = finding] = fieldsOf(finding.source);
  const subject = { function: source.function || "", component: source.component || "" };
  return [
    isKnown(subject) && evidence("source", placeOf(source) || "callers", subject),
    viewNamed(usual) && evidence(usual, usual, { search }),
    viewNamed(special) && evidence(special, special),
    data.flames && (data.baseFlames
      ? evidence("change", "flame graph", { search, changeClock: "Wall" })
      : evidence("flames", "flame graph", { search, clock: "Wall" })),
  ];
}

/** @param {Fields} finding */
function causeOf({ cause, reason }) {
  return reason ? `${cause}: ${reason}` : cause;
}

/** @param {Fields} finding */
function item(finding) {
  const error = finding["wall_ns.error"];
  const effect = finding.wall_ns === null ? "-"
    : (finding.tentative ? "~" : "") + time(finding.wall_ns);
  return html("li", {},
    html("span", { class: "effect" }, effect,
      error && html("span", { class: "faint" }, `±${time(error)}`)),
    html("div", {},
      html("div", {}, html("span", { class: "cause" }, causeOf(finding)), finding.text),
      html("div", { class: "evidence" },
        finding.evidence && `${capitalised(finding.evidence)}. `,
        finding.tentative ? "Noise could account for it. " : null,
        finding.remedy && `${finding.remedy} `,
        ...evidenceLinks(finding))));
}

/**
 * Changes are in the order of time, but the one that the view's headline names goes first.
 * @param {View} view
 */
function findingsOf(view) {
  const [headline] = view.sections.filter(({ kind }) => kind === "sentence");
  const ofChanges = fieldsOf(tableIn(view, "changes")).map(({ findings }) => fieldsOf(findings));
  const named = ofChanges.find(([first]) =>
    headline && first && first.text && String(headline.text).includes(first.text));
  return [fieldsOf(tableIn(view, "findings")), named || [],
    ...ofChanges.filter((findings) => findings !== named)].flat().filter(({ text }) => text);
}

/** The chosen view's findings. */
export function findingList() {
  const findings = findingsOf(data.views[0]).slice(0, SHOWN);
  return findings.length > 0 &&
    html("div", { class: "findings" }, html("ol", {}, ...findings.map(item)));
}

/** What each of the other views that look for causes says first, and its main finding. */
export function digest() {
  const common = new Set(data.views.filter(({ name }) => !DIGESTED.includes(name))
    .flatMap(({ sections }) => sections.map(({ text }) => text)));
  const entries = DIGESTED
    .flatMap((name) => data.views.slice(1).filter((view) => view.name === name))
    .flatMap((view) => {
      const lead = view.sections.find(({ kind, text }) => kind === "sentence" && !common.has(text));
      const named = findingsOf(view).find(({ text }) => lead && String(lead.text).includes(text));
      const finding = named || fieldsOf(tableIn(view, "findings"))[0];
      const said = Boolean(named || !finding);
      return [
        html("dt", {}, evidence(view.name, capitalised(view.name))),
        html("dd", {}, lead && lead.text, !said && html("br"),
          !said && html("span", { class: "cause" }, causeOf(finding)), !said && finding.text,
          finding && html("span", { class: "evidence" }, ...evidenceLinks(finding))),
      ];
    });
  return entries.length > 0 && html("dl", { class: "digest" }, ...entries);
}
