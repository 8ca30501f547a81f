// The page of the clicks of many links together: those of some tags, an owner or a domain.
import { seesAll } from "./access.js";
import { api, problem } from "./api.js";
import { div, fill, h, icon } from "./dom.js";
import { linksAddress, tagChip } from "./linkparts.js";
import { breakdowns } from "./linkstats.js";
import { readOwners } from "./owners.js";
import { periodPicker, periods, readPeriod } from "./periods.js";
import { backLink } from "./place.js";
import { ownScript } from "./punycode.js";
import { countingOff, csvButton } from "./top.js";
import { blank, fact, loader, pageHeader } from "./ui.js";

/** Longer than a node works on a total. */
const patience = 75_000;

/** Leaves out whatever else narrows a list. @param {Query} filters */
export const totalsAddress = ({ tag = [], owner = "", domain = "" }) => linksAddress({ view: "totals", tag, owner, domain });

/** @param {Query} filters */
export const totalsButton = (filters) => h("a", { class: "button", href: totalsAddress(filters) }, icon("chart"), "Total clicks");

/** @param {Visit} visit */
export function totalsPage({ me, query, signal }) {
  const filters = { tag: query.getAll("tag"), owner: query.get("owner") ?? "", domain: query.get("domain") ?? "" };
  const region = div("page-parts");
  const period = periodPicker(periods, query, () => load());
  /** @param {Query} more @param {AbortSignal} signal */
  function read(more, signal) {
    const chosen = period.chosen();
    return readPeriod(chosen, (range) => api("GET", "stats", { query: { ...filters, ...range, interval: chosen.interval, ...more }, signal, patience }));
  }
  const load = loader(region, (signal) => read({}, signal).then((totals) => breakdowns(totals), unanswered), signal);
  const owner = h("bdi", {}, filters.owner);
  if (filters.owner) readOwners(me, signal).then((names) => fill(owner, names.get(filters.owner) ?? filters.owner));

  load();
  return [
    backLink(),
    pageHeader("Total clicks", "The clicks of all links that match now, added up.", h("a", { class: "button", href: linksAddress(filters) }, icon("link"), "These links")),
    h("dl", { class: "facts" },
      fact("Tags", filters.tag.length ? filters.tag.map(tagChip) : "Any"),
      fact("Owner", filters.owner ? owner : seesAll() ? "Any" : "You"),
      fact("Domain", h("bdi", {}, ownScript(filters.domain) || "Any"))),
    div("section-header", h("h2", {}, "Clicks"), div("actions", period.element, csvButton("total-clicks", () => read({ format: "csv" }, signal)))),
    region,
  ];
}

/** Explains what trying again by itself would not mend. @param {unknown} error */
function unanswered(error) {
  const { status, message } = problem(error);
  if (status === 404) return blank("chart", "This server has no totals yet", "They come with its next upgrade.");
  return status === 504 ? blank("clock", "This takes too long", message) : countingOff(error);
}
