// The page on which admins see who changed keys, domains and the ring.
import { api, problem } from "./api.js";
import { div, h } from "./dom.js";
import { dateTime } from "./format.js";
import { badge, blank, button, cell, loader, pageHeader, table, toast } from "./ui.js";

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
    const more = button("Show more", showMore);
    const footer = div("more", more);
    let cursor = "";

    async function extend() {
      /** @type {{changes: Change[], next_cursor: string}} */
      const page = await api("GET", "audit", { query: { cursor }, signal });
      const added = page.changes.map(changeRow);
      rows.append(...added);
      cursor = page.next_cursor;
      footer.hidden = !cursor;
      return added.at(0);
    }

    async function showMore() {
      if (more.ariaBusy) return;
      more.ariaBusy = "true";
      await extend().then((first) => first?.focus({ preventScroll: true }),
        (error) => signal.aborted || toast(`No more changes could be loaded. ${problem(error).message}`, "alert"));
      more.ariaBusy = null;
    }

    if (!(await extend())) return blank("clock", "No changes yet", "Changes to keys, domains, owners and the ring are listed here for 400 days.");
    return [div("changes", table(["When", "Who", "Action", "On"], rows)), footer];
  }, visit.signal)();
  return [pageHeader("Changes", "Who changed keys, domains, owners and the ring, newest first."), region];
}
