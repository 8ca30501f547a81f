// A link's clicks: the totals, the chart and the breakdowns.
import { linkAPI } from "./api.js";
import { bars, timeChart } from "./chart.js";
import { div, h, icon, refill, span } from "./dom.js";
import { bare, count, country } from "./format.js";
import { linkKey } from "./linkid.js";
import { periodPicker, periods, readPeriod } from "./periods.js";
import { countingOff, csvButton, missingClicks } from "./top.js";
import { card, figure, loader } from "./ui.js";

/** @param {LinkID} link @param {Visit} visit @param {Child} status is shown beside the heading */
export function statistics(link, { query, signal }, status) {
  const region = div("page-parts");
  /** Reads the clicks that are shown again. It does nothing while none are. */
  let refresh = async () => {};
  const period = periodPicker(periods, query, () => load());
  /** @param {import("./periods.js").Period} chosen @param {Query} more @param {AbortSignal} signal */
  const ask = (chosen, more, signal) =>
    readPeriod(chosen, (range) => linkAPI("GET", link, { part: "stats", query: { ...range, interval: chosen.interval, ...more }, signal }));
  const download = csvButton(`${linkKey(link).replace(/^\//, "").replaceAll("/", "-")}-clicks`, () => ask(period.chosen(), { format: "csv" }, signal));

  const load = loader(region, async (signal) => {
    const chosen = period.chosen();
    /** @returns {Promise<Stats>} */
    const read = () => ask(chosen, {}, signal);
    refresh = async () => {};
    return read().then((first) => {
      let shown = JSON.stringify(first);
      refresh = async () => {
        const stats = await read().catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
        if (stats && shown !== (shown = JSON.stringify(stats))) redraw(region, stats);
      };
      return breakdowns(first);
    }, countingOff);
  }, signal);

  load();
  return { element: [div("section-header", div("actions", h("h2", {}, "Clicks"), status), div("actions", period.element, download)), region], refresh: () => refresh() };
}

/** Leaves the visitor on the same point of the chart, and at the same place in each list. @param {HTMLElement} region @param {Stats} stats */
function redraw(region, stats) {
  const lists = () => [...region.querySelectorAll(".bars")];
  const places = lists().map((list) => list.scrollTop);
  refill(region, breakdowns(stats, Number(region.querySelector(".chart-plot")?.ariaValueNow)));
  lists().forEach((list, i) => (list.scrollTop = places[i] ?? 0));
}

/** @param {string} name */
const text = (name) => h("bdi", { class: "clip" }, ["direct", "other", "unknown"].includes(name) ? name[0].toUpperCase() + name.slice(1) : name);

const unnamedAgent = "Unknown: the visitor’s browser did not say.";

/** @param {Stats} stats @param {number} [picked] on the chart */
export function breakdowns(stats, picked) {
  /**
   * @param {IconName} name @param {string} title @param {Record<string, number>} counts
   * @param {Record<string, Child>} hints explain the rows that stand for no value @param {(name: string) => Child} label
   */
  function breakdown(name, title, counts, hints, label = text) {
    const said = Object.keys(hints).filter((row) => counts[row]).map((row) => [hints[row], " "]);
    return card([icon(name), title], bars(counts, label, counts === stats.destinations), said.length > 0 && h("p", { class: "hint note" }, said));
  }
  const unknownCountry = stats.countries.unknown === stats.clicks
    ? ["No country is known. To record countries, an admin starts hopring with a database of them (", h("code", {}, "--geoip"),
      "), or with the header in which a proxy names them (", h("code", {}, "--country-header"), ")."]
    : "Unknown: no country was found for the visitor’s address.";
  return [
    missingClicks(stats),
    div("card",
      h("dl", { class: "figures" },
        stats.links !== undefined && figure("Links", count(stats.links)),
        figure("By people", count(stats.clicks)),
        figure("By bots", count(stats.bot_clicks)),
        figure(`Busiest ${stats.interval}`, count(Math.max(...stats.series.map((point) => point.clicks)))),
        !!stats.imported_clicks && figure("Before the import", count(stats.imported_clicks))),
      timeChart(stats, picked)),
    stats.destinations && div("destinations", breakdown("split", "Destinations", stats.destinations, {
      other: "Other: clicks from while the link had one destination, or for destinations that it no longer remembers.",
    }, (url) => text(bare(url)))),
    div("breakdowns",
      breakdown("globe", "Countries", stats.countries, { unknown: unknownCountry }, (code) => [span("region", code.length === 2 ? code : "?"), text(country(code))]),
      breakdown("link", "Referrers", stats.referrers, {
        direct: "Direct: the browser named no site, as with apps, mail, QR codes and typed links.", other: "Other: the rarest sites, taken together.",
      }),
      breakdown("window", "Browsers", stats.browsers, { unknown: unnamedAgent }),
      breakdown("system", "Systems", stats.systems, { unknown: unnamedAgent }),
      breakdown("device", "Devices", stats.devices, { unknown: unnamedAgent })),
  ];
}
