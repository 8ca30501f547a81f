// The page on which admins see who changed keys, domains and the ring.
import { api } from "./api.js";
import { div, h } from "./dom.js";
import { dateTime } from "./format.js";
import { badge, blank, cell, loader, moreButton, pageHeader, table } from "./ui.js";

/** @param {Change} change */
const changeRow = ({ at, by, action, target, detail, unsure }) => h("tr", { class: "change", tabindex: -1 },
  cell("When", h("time", { datetime: at, title: at }, dateTime(at))),
  cell("Who", h("bdi", { class: "name clip" }, by.name || "Unnamed"), h("code", { class: "muted clip" }, by.id)),
  cell("Action", h("code", {}, action), unsure && badge("May have failed", "warn")),
  cell("On", h("bdi", { class: "clip" }, target), detail && h("bdi", { class: "muted detail" }, detail)));

/** @param {Visit} visit */
export function auditPage(visit) {
  const region = div("card results");
  loader(region, async (signal) => {
    const rows = h("tbody");

    /** @param {string} cursor */
    async function add(cursor) {
      /** @type {{changes: Change[], next_cursor: string}} */
      const page = await api("GET", "audit", { query: { cursor }, signal });
      const added = page.changes.map(changeRow);
      rows.append(...added);
      return { first: added.at(0), cursor: page.next_cursor };
    }

    const { first, cursor } = await add("");
    if (!first) return blank("clock", "No changes yet", "Changes to keys, domains, owners, the blocklist and the ring are listed here for 400 days.");
    return [div("changes", table(["When", "Who", "Action", "On"], rows)), moreButton("changes", cursor, add, signal)];
  }, visit.signal)();
  return [pageHeader("Changes", "Who changed keys, domains, owners, the blocklist and the ring, newest first."), region];
}
