// One link's page: its settings and its clicks.
import { api, linkPath, problem } from "./api.js";
import { bars, timeChart } from "./chart.js";
import { div, h, icon, refill, span } from "./dom.js";
import { count, country, dateTime } from "./format.js";
import { editLink } from "./linkform.js";
import { avatar, destination, linkActions, qrButton, shortName, statusBadge, tagChip } from "./linkparts.js";
import { periodPicker, periods } from "./periods.js";
import { countingOff } from "./top.js";
import { badge, blank, button, card, copyButton, figure, loader, menu } from "./ui.js";

/** @param {Visit} visit */
export function linkPage({ query }) {
  const code = query.get("code") ?? "";
  const region = div("page-parts");
  loader(region, async () => {
    try {
      return [summary(await api("GET", linkPath(code))), statistics(code)];
    } catch (error) {
      if (problem(error).status !== 404) throw error;
      return blank("search", "There is no such link", "It may have been deleted, or belong to someone else. Go back to the list to find yours.");
    }
  })();
  return [h("a", { class: "back", href: "#/links" }, icon("back"), "Links"), region];
}

/** @param {Link} first */
function summary(first) {
  let current = first;
  const heading = div("link-heading");
  const facts = h("dl", { class: "facts" });

  /** @param {Link} [link] */
  function show(link) {
    if (!link) return void (location.hash = "#/links");
    current = link;
    refill(heading, avatar(link), div("link-text",
      div("line", h("h1", { class: "short" }, shortName(link)), copyButton("Copy the short link", link.short_url)),
      destination(link)));
    /** @param {string} name @param {Child} value */
    const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
    refill(facts,
      fact("Status", link.disabled || !link.long_url ? statusBadge(link) : badge("Active", "good")),
      fact("Title", link.title && h("bdi", {}, link.title)),
      fact("Created", dateTime(link.created_at)),
      fact("Expires", link.expires_at ? dateTime(link.expires_at) : "Never"),
      fact("Redirect", `${link.redirect_status}${link.forward_query ? ", with the query" : ""}`),
      fact("Owner", link.owner),
      fact("Tags", link.tags.length > 0 && link.tags.map(tagChip)));
  }

  show(first);
  return [
    h("header", { class: "page-header" }, heading, div("actions",
      qrButton(first),
      button("Edit", () => editLink(current, show), { icon: "edit" }),
      menu("More actions", () => linkActions(current, show).slice(2)))),
    facts,
  ];
}

/** @param {string} code */
function statistics(code) {
  const region = div("page-parts");
  const period = periodPicker(periods, () => load());
  const load = loader(region, () =>
    api("GET", `${linkPath(code)}/stats`, { query: { from: period.from(), interval: period.interval() } }).then(breakdowns, countingOff));
  load();
  return [div("section-header", h("h2", {}, "Clicks"), period.element), region];
}

/** @param {string} name */
const text = (name) => h("bdi", { class: "clip" }, ["direct", "other", "unknown"].includes(name) ? name[0].toUpperCase() + name.slice(1) : name);

/** @param {Stats} stats */
function breakdowns(stats) {
  /** @param {IconName} name @param {string} title @param {Record<string, number>} counts @param {(name: string) => Child} label */
  const breakdown = (name, title, counts, label = text) => card([icon(name), title], bars(counts, label));
  return [
    div("card",
      h("dl", { class: "figures" },
        figure("By people", count(stats.clicks)),
        figure("By bots", count(stats.bot_clicks)),
        figure(`Busiest ${stats.interval}`, count(Math.max(...stats.series.map((point) => point.clicks)))),
        stats.imported_clicks > 0 && figure("Before the import", count(stats.imported_clicks))),
      timeChart(stats)),
    div("breakdowns",
      breakdown("globe", "Countries", stats.countries, (code) => [span("region", code.length === 2 ? code : "?"), text(country(code))]),
      breakdown("link", "Referrers", stats.referrers),
      breakdown("window", "Browsers", stats.browsers),
      breakdown("system", "Systems", stats.systems),
      breakdown("device", "Devices", stats.devices)),
  ];
}
