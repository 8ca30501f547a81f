// The page of the most clicked links.
import { api, problem } from "./api.js";
import { div, h, span } from "./dom.js";
import { domainChoices } from "./domainchoices.js";
import { domainFilter } from "./domainpicker.js";
import { count } from "./format.js";
import { linkKey, linkQuery } from "./linkid.js";
import { avatar, destination, linksAddress, shortName } from "./linkparts.js";
import { clockNote, periodPicker, periods, readPeriod } from "./periods.js";
import { amendAddress, keepPlace } from "./place.js";
import { blank, button, loader, notice, pageHeader, toast } from "./ui.js";

/** Explains the answer of a node that counts no clicks, and throws any other error on. @param {unknown} error */
export function countingOff(error) {
  if (problem(error).status !== 501) throw error;
  return blank("chart", "Clicks are not counted", "This server keeps no statistics. It was started with --no-clicks, or with --kafka but no --clickhouse.");
}

/** @param {{missing_regions?: string[]}} counts */
export const missingClicks = ({ missing_regions: missing = [] }) =>
  missing.length > 0 && notice(`Clicks from the ${missing.length === 1 ? "region" : "regions"} ${missing.join(", ")} could not be read, so these counts may be too low.`);

/** A link cannot send the key, so the file is fetched first. @param {string} name of the file @param {() => Promise<Blob>} read */
export function csvButton(name, read) {
  const element = button("Download CSV", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      const href = URL.createObjectURL(await read());
      h("a", { href, download: `${name}.csv` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      const { field, message } = problem(error);
      if (element.isConnected) toast(`Nothing was downloaded. ${field === "format" ? "This server has no CSV until its next upgrade." : message}`, "alert");
    }
    element.ariaBusy = null;
  }, { icon: "download" });
  return element;
}

/** @param {Visit} visit */
export function topPage(visit) {
  const { query, signal } = visit;
  const region = div("card results");
  const place = keepPlace(region, signal);
  const period = periodPicker(periods.filter(({ interval }) => interval === "day"), query, () => load());
  const domain = domainFilter(domainChoices(visit), query, (name) => {
    query.set("domain", name);
    amendAddress(Object.fromEntries(query));
    load();
  });
  /** @param {Query} more @param {AbortSignal} signal */
  const read = (more, signal) =>
    readPeriod(period.chosen(), (range) => api("GET", "stats/top", { query: { ...range, limit: "50", domain: domain.value(), ...more }, signal }));
  const load = loader(region, async (signal) => {
    const chosen = period.chosen();
    const content = await read({}, signal).then((top) => [missingClicks(top), ranking(top, chosen.name)], countingOff);
    place.restore();
    return content;
  }, signal);
  const download = csvButton("top-links", () => read({ format: "csv" }, signal));
  load();
  return [pageHeader("Top links", "The links that people clicked most.", domain.element, period.element, download), region];
}

/** @param {TopLinks} top @param {string} period */
function ranking(top, period) {
  const { links, partial } = top;
  if (!links.length) return blank("chart", "No clicks in this period", "Share a link, or choose a longer period. A new click shows within 15 seconds.");
  return [
    partial && notice("You have too many links for all of them to be ranked, so some may be missing."),
    h("ol", { class: "links ranking" }, links.map((link, i) => h("li", { "data-key": linkKey(link) },
      span("rank", String(i + 1)),
      avatar(link),
      div("link-text",
        div("line", h("a", { class: "short", href: linksAddress({ ...linkQuery(link), period }) }, shortName(link)), link.title && h("bdi", { class: "title clip" }, link.title)),
        destination(link)),
      h("span", { class: "meter wide-only", "--share": `${(100 * link.clicks) / links[0].clicks}%` }),
      span("number", count(link.clicks))))),
    h("p", { class: "hint note" }, clockNote(top)),
  ];
}
