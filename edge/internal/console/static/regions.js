// The table of regions, above the ring of the one that serves the page.
import { div, fill, h, span } from "./dom.js";
import { count } from "./format.js";
import { journalLag, keepingFocus, ringPageAt, update } from "./ringparts.js";
import { badge, cell, table } from "./ui.js";

const headings = ["Region", "State", "Active nodes", "Requests/s", "Journal lag", "Round trip", "Appender", ""];
/** @type {Record<string, [label: string, tone: string]>} */
const states = { up: ["Up", "good"], lagging: ["Lagging", "warn"], unreachable: ["Unreachable", "bad"] };

/** Rows are updated in place, so that a poll takes neither the focus nor a click. */
export function regionTable() {
  const body = h("tbody");
  const card = h("section", { class: "card results regions", tabindex: -1, "aria-label": "Regions" }, table(headings, body));
  const heading = div("own-ring");
  const element = div("stack");
  /** @type {Map<string, ReturnType<typeof regionRow>>} */
  let rows = new Map();

  return {
    element,
    /** @param {RingStatus} ring @param {boolean} [stale] whether it is only the last that was seen */
    show: ({ region: own, regions = [] }, stale) => keepingFocus(card, card, () => {
      const before = [...rows.keys()].join();
      rows = new Map(regions.map(({ name }) => [name, rows.get(name) ?? regionRow()]));
      for (const region of regions) rows.get(region.name)?.show(region, region.name === own, stale);
      update(heading, h("h2", {}, "The ring of ", h("bdi", {}, own)), h("p", {}, "Each region has its own ring. To see or resize another, open its console."));
      if ([...rows.keys()].join() === before) return;
      fill(body, [...rows.values()].map((row) => row.element));
      fill(element, rows.size > 0 && [card, heading]);
    }),
  };
}

function regionRow() {
  const cells = headings.map((heading, i) => cell(i ? heading : ""));
  return {
    element: h("tr", {}, cells),
    /** @param {RingRegion} region @param {boolean} own @param {boolean} [stale] */
    show: (region, own, stale) => facts(region, own, stale).forEach((content, i) => update(cells[i], content || (headings[i] && span("muted", "–")))),
  };
}

/** The content of a region's cells. @param {RingRegion} region @param {boolean} own @param {boolean} [stale] @returns {Child[]} */
function facts(region, own, stale) {
  const { name, state, appender } = region;
  const answers = state !== "unreachable";
  const href = ringPageAt(region.url);
  return [
    h("bdi", { class: "name" }, name),
    stale ? badge("Unknown") : badge(...(states[state] ?? [state])),
    answers && `${count(region.active)} of ${count(region.nodes)}`,
    answers && count(region.request_rate),
    answers && journalLag(region.journal_lag_seconds),
    answers && !own && `${count(1000 * region.round_trip_seconds)} ms`,
    appender && h("bdi", { class: "appender", title: "It appends to the journal for every region" }, appender),
    own ? span("muted", "This region") : href && div("actions", h("a", { class: "button small", href, "aria-label": `Open console of ${name}` }, "Open console")),
  ];
}
