// The page that shows what has happened to links, and keeps up with it.
import { api, problem } from "./api.js";
import { div, h, span } from "./dom.js";
import { bare, dateTime, plural } from "./format.js";
import { select } from "./forms.js";
import { freshness } from "./freshness.js";
import { linkQuery } from "./linkid.js";
import { linksAddress, shortName } from "./linkparts.js";
import { amendAddress } from "./place.js";
import { badge, blank, cell, keepFresh, loader, moreButton, pageHeader, table } from "./ui.js";

/**
 * @typedef {{id: string, type: string, timestamp: string, data: Link & {deleted?: boolean, clicks?: {people: number, bots: number}}}} LinkEvent
 * @typedef {{events: LinkEvent[], next_cursor: string, end_cursor: string, more: boolean}} EventPage
 */

/** The word and the tone of each type. @type {Record<string, [string, string]>} */
export const kinds = {
  "link.created": ["Created", "good"],
  "link.updated": ["Edited", "accent"],
  "link.deleted": ["Deleted", "bad"],
  "link.blocked": ["Blocked", "bad"],
  "link.broken": ["Broken", "bad"],
  "link.recovered": ["Recovered", "good"],
  "link.clicks": ["Clicked", ""],
};

// One request passes only so many of other owners' events, so a page may take several.
const maxRequests = 8;
// With more new rows than this, the list starts over from the latest.
const maxNewRows = 500;

/** @param {LinkEvent} event */
function detail({ type, data }) {
  if (data.clicks) return plural(data.clicks.people, "click") + (data.clicks.bots ? `, and ${data.clicks.bots} by bots` : "");
  return bare(data.long_url) + (type === "link.updated" && data.disabled ? " (disabled)" : "");
}

/** A destination is only text here, as it may since have been blocked. @param {LinkEvent} event */
function eventRow(event) {
  const { type, timestamp: at, data: link } = event;
  const [word, tone] = kinds[type] ?? [type, ""];
  const edit = /created|updated|deleted/.test(type);
  return h("tr", { class: "event", tabindex: -1 },
    cell("When", h("time", { datetime: at, title: at }, dateTime(at))),
    cell("What", badge(word, tone), edit && link.updated_by_name && h("bdi", { class: "muted clip" }, `by ${link.updated_by_name}`)),
    cell("Link",
      link.deleted ? span("short", shortName(link)) : h("a", { class: "short", href: linksAddress(linkQuery(link)) }, shortName(link)),
      h("bdi", { class: "muted clip" }, detail(event))));
}

/** @param {Visit} visit */
export function activityPage(visit) {
  const asked = visit.query.get("type") ?? "";
  const filter = select("type", [["", "All events"], ...Object.entries(kinds).map(([type, [word]]) => /** @type {[string, string]} */ ([type, word]))], asked);
  filter.ariaLabel = "Kind of event";
  const region = div("card results");
  const live = freshness("the activity");

  const load = loader(region, async (signal) => {
    const rows = h("tbody");
    const shown = new Set(); // an event may be told twice
    let end = "";
    let newRows = 0;
    live.badge.hidden = true;

    /** @param {Query} query @returns {Promise<EventPage>} */
    const read = (query) => api("GET", "events", { query: { type: filter.value, ...query }, signal });
    /** @param {LinkEvent[]} events */
    const fresh = (events) => events.filter(({ id }) => !shown.has(id) && shown.add(id)).map(eventRow);

    /** @param {string} cursor */
    async function addOlder(cursor) {
      for (let requests = 1; ; requests++) {
        const page = await read({ order: "newest", cursor });
        const added = fresh(page.events);
        rows.append(...added);
        end ||= page.end_cursor;
        cursor = page.more ? page.next_cursor : "";
        if (added.length || !cursor || requests === maxRequests) return { first: added.at(0), cursor };
      }
    }

    async function addNewer() {
      const page = await read({ cursor: end, limit: "200" }).catch((error) => {
        if (![409, 410].includes(problem(error).status)) throw error;
      });
      newRows += page?.events.length ?? 0;
      if (!page || page.more || newRows > maxNewRows || (newRows && !rows.isConnected)) return load();
      rows.prepend(...fresh(page.events).reverse());
      end = page.next_cursor;
    }

    const older = await addOlder("").catch((error) => {
      if (problem(error).status !== 409) throw error;
      return problem(error);
    });
    if (older instanceof Error) return blank("activity", "No activity is being kept", older.message);
    live.badge.hidden = false;
    keepFresh(signal, addNewer, (error) => signal.aborted || live.report(error));
    live.report();
    if (!older.first && !older.cursor) return blank("activity", "Nothing has happened lately", "Events are listed here as they come, and by default for a week.");
    return [div("events", table(["When", "What", "Link"], rows)), moreButton("events", older.cursor, addOlder, signal)];
  }, visit.signal);

  filter.addEventListener("change", () => {
    amendAddress({ type: filter.value });
    load();
  });
  load();
  return [pageHeader("Activity", "What has happened to links, newest first.", live.badge, filter), live.warning, region];
}
