// The page that shortens and lists.
import { mayWrite, seesAll } from "./access.js";
import { api, problem } from "./api.js";
import { clickCounter } from "./clickcounts.js";
import { div, h, refill } from "./dom.js";
import { domainChoices } from "./domainchoices.js";
import { linkFilters } from "./linkfilters.js";
import { linkRow } from "./linkrow.js";
import { linkSelection } from "./linkselection.js";
import { readOwners } from "./owners.js";
import { keepPlace } from "./place.js";
import { reword } from "./refusals.js";
import { shortener } from "./shorten.js";
import { totalsAddress, totalsButton } from "./totals.js";
import { blank, button, keepFresh, loader, pageHeader, toast } from "./ui.js";

const pageLength = 25;
// The API's pages can be short or empty before the end, so one page here may take several.
const mostCalls = 20;

/** @param {Visit} visit */
export function linksPage(visit) {
  const everyone = seesAll();
  const owners = readOwners(visit.me, visit.signal);
  const choices = domainChoices(visit);
  const results = h("div", { class: "card results", tabindex: -1 });
  const count = clickCounter(visit.signal);
  const totals = totalsButton({});
  const place = keepPlace(results, visit.signal);
  const load = loader(results, (signal) => listing(signal).catch((error) => Promise.reject(reword(problem(error)))), visit.signal);
  const filters = linkFilters(visit, owners, choices, load);

  /** @param {AbortSignal} signal */
  async function listing(signal) {
    const wanted = filters.wanted();
    totals.href = totalsAddress(wanted);
    const list = h("ul", { class: "links" });
    const selection = mayWrite() ? linkSelection(list, wanted, load) : undefined;
    const more = button("Show more", showMore);
    const indexing = h("p", { class: "hint", role: "status", hidden: true }, "The search index is not ready, so links are searched one by one. Show more goes further back.");
    const footer = div("more", indexing, more);
    /** @type {import("./linkrow.js").Row[]} */
    const rows = [];
    let cursor = "";

    /** @param {number} length how many rows to add */
    async function extend(length) {
      const goal = rows.length + length;
      let calls = 0;
      do {
        /** @type {LinkPage} */
        const page = await api("GET", "urls", { query: { ...wanted, cursor, limit: String(Math.min(200, Math.max(pageLength, goal - rows.length))) }, signal });
        const added = page.urls.map((link) => linkRow(link, { ...visit, signal }, everyone && owners, removed, selection));
        rows.push(...added);
        list.append(...added.map((row) => row.element));
        filters.learn(page.urls);
        cursor = page.next_cursor;
        indexing.hidden = !page.indexing;
      } while (cursor && rows.length < goal && ++calls < mostCalls);
    }

    const removed = () => (list.children.length ? selection?.update(!!cursor) : load());

    async function showMore() {
      if (more.ariaBusy) return;
      more.ariaBusy = "true";
      const before = rows.length;
      await extend(pageLength).catch((error) => signal.aborted || toast(`No more links could be loaded. ${problem(error).message}`, "alert"));
      more.ariaBusy = null;
      if (!rows.length && !cursor) return refill(results, nothing(wanted));
      if (rows[before] || !cursor) (rows[before] ?? rows.at(-1)).element.querySelector("a")?.focus({ preventScroll: true });
      showRows();
    }

    async function age() {
      for (const row of rows) await row.age();
    }

    function showRows() {
      footer.hidden = !cursor;
      selection?.update(!!cursor);
      count(rows);
      age().catch(() => {}); // it is tried again in a few seconds
    }

    const { rows: length = 0, key = "" } = place.pending() ?? {};
    await extend(Math.max(pageLength, length));
    // Newer links may have pushed the row out.
    if (key && cursor && !rows.some((row) => row.key === key)) await extend(pageLength);
    place.restore();
    if (!rows.length && !cursor) return nothing(wanted);
    showRows();
    keepFresh(signal, async () => {
      await age();
      count(rows);
    });
    return [selection?.element, list, footer];
  }

  /** @param {Query} wanted */
  function nothing(wanted) {
    if (!Object.values(wanted).flat().some(Boolean)) return blank("link", "No links yet",
      mayWrite() ? "Paste a URL above and press Enter. To bring links from another shortener, run hopring import." : "Those that you may see will be listed here.");
    const sound = wanted.health && "None of these links has been found broken.";
    return blank("search", "No links match", sound || "The search finds a code, the start of an alias, and whole words of a title or a destination. Give a tag in full, or several with commas for links that have them all.",
      button("Clear the filters", () => {
        filters.focus();
        filters.clear();
      }));
  }

  load();
  return [
    pageHeader("Links", everyone ? "Every owner’s links, newest first." : "Your links, newest first.", totals),
    mayWrite() && shortener(visit, choices, filters.clear),
    filters.element,
    results,
  ];
}
