// The page that shortens and lists.
import { api, problem } from "./api.js";
import { div, fill, h, icon, refill, span } from "./dom.js";
import { ago, compact, dateTime } from "./format.js";
import { input } from "./forms.js";
import { shortenForm } from "./linkform.js";
import { avatar, destination, linkActions, linksAddress, qrButton, shortName, statusBadge, tagChip } from "./linkparts.js";
import { blank, button, copy, copyButton, debounced, loader, menu, newID, pageHeader, toast } from "./ui.js";

const pageLength = 25;
const rankedLinks = 100;

/** @param {Visit} visit */
export function linksPage({ me, query, signal }) {
  const knownTags = h("datalist", { id: newID() });
  /** @param {string} name @param {string} label @param {string} placeholder @param {string} [list] */
  const filter = (name, label, placeholder, list) =>
    input(name, { type: "search", placeholder, "aria-label": label, value: query.get(name) ?? "", list, oninput: debounced(search) });
  const prefix = filter("prefix", "Find an alias", "Find an alias");
  const tag = filter("tag", "Filter by tag", "Any tag", knownTags.id);
  const owner = filter("owner", "Filter by owner", "Any owner");
  const filters = () => ({ prefix: prefix.value.trim().replace(/^\//, ""), tag: tag.value.trim(), owner: owner.value.trim() });

  const clicks = recentClicks();
  const results = div("card results");
  const load = loader(results, () => firstPage(filters()));

  function search() {
    if (signal.aborted) return;
    history.replaceState(null, "", linksAddress(filters()));
    load();
  }

  function clearFilters() {
    prefix.value = tag.value = owner.value = "";
    search();
  }

  /** @param {Record<string, string>} wanted */
  async function firstPage(wanted) {
    const list = h("ul", { class: "links" });
    const more = button("Show more", () => nextPage().catch((error) => toast(problem(error).message, "alert")));
    const footer = div("more", more);
    let cursor = "";

    async function nextPage() {
      if (more.ariaBusy) return;
      more.ariaBusy = "true";
      try {
        /** @type {LinkPage} */
        const page = await api("GET", "urls", { query: { ...wanted, cursor, limit: String(pageLength) } });
        const rows = page.urls.map((link) => linkRow(link, clicks, () => list.children.length || load()));
        list.append(...rows);
        if (cursor) rows[0]?.querySelector("a")?.focus({ preventScroll: true });
        cursor = page.next_cursor;
        footer.hidden = !cursor;
        const tags = new Set([...[...knownTags.options].map((option) => option.value), ...page.urls.flatMap((link) => link.tags)]);
        fill(knownTags, [...tags].sort().map((value) => h("option", { value })));
      } finally {
        more.ariaBusy = null;
      }
    }

    await nextPage();
    if (list.children.length || cursor) return [list, footer];
    return Object.values(wanted).some(Boolean)
      ? blank("search", "No links match", "The search finds aliases by how they start, and case matters. A tag must be given in full.", button("Clear the filters", clearFilters))
      : blank("link", "No links yet", "Paste a URL above and press Enter. To bring links from another shortener, run hopring import.");
  }

  const result = h("div", { role: "status" });
  /** @param {Link} link */
  function created(link) {
    const copyIt = button("Copy", () => copy(link.short_url), { icon: "copy", kind: "primary" });
    fill(result, div("created", span("created-icon", icon("check")), div("short", shortName(link)), div("actions", qrButton(link), copyIt)));
    copyIt.focus();
    clearFilters();
  }

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || /** @type {Element} */ (event.target).closest("input, select, dialog")) return;
    event.preventDefault();
    prefix.focus();
  }, { signal });

  load();
  return [
    pageHeader("Links", me.role === "admin" ? "Every owner’s links, newest first." : "Your links, newest first."),
    shortenForm(me, created, result),
    result,
    h("search", { class: "filters" },
      div("with-icon grow", icon("search"), prefix, h("kbd", { "aria-hidden": "true" }, "/")),
      div("with-icon", icon("tag"), tag, knownTags),
      me.role === "admin" && div("with-icon", icon("user"), owner)),
    results,
  ];
}

/**
 * One ranking serves every row, in place of a request for each.
 * @returns {Promise<(code: string) => number | undefined>} a link's clicks in the last 30 days, if known
 */
async function recentClicks() {
  /** @type {TopLinks} */
  const top = await api("GET", "stats/top", { query: { limit: String(rankedLinks) } }).catch(() => ({ links: [], partial: true }));
  const ranked = new Map(top.links.map((link) => [link.code, link.clicks]));
  return (code) => ranked.get(code) ?? (top.partial || ranked.size === rankedLinks ? undefined : 0);
}

/** @param {Link} first @param {ReturnType<typeof recentClicks>} clicks @param {() => unknown} removed */
function linkRow(first, clicks, removed) {
  const row = h("li");
  const address = linksAddress({ code: first.code });
  const total = span("", "Stats");
  const stats = h("a", { class: "clicks", href: address, title: "Clicks in the last 30 days" }, icon("click"), total);
  clicks.then((of) => {
    const n = of(first.code);
    if (n !== undefined) fill(total, compact(n), span("wide-only", n === 1 ? " click" : " clicks"));
  });

  /** @param {Link} [link] */
  function show(link) {
    if (!link) {
      const neighbour = (row.nextElementSibling ?? row.previousElementSibling)?.querySelector("a");
      setTimeout(() => neighbour?.focus()); // after the dialog has let go of the focus
      row.remove();
      return void removed();
    }
    row.classList.toggle("inactive", link.disabled || !link.long_url);
    refill(row,
      avatar(link),
      div("link-text",
        div("line", h("a", { class: "short", href: address }, shortName(link)), copyButton(`Copy /${link.code}`, link.short_url),
          link.title && h("bdi", { class: "title clip" }, link.title)),
        div("line", destination(link), h("time", { datetime: link.created_at, title: dateTime(link.created_at) }, ago(link.created_at)))),
      div("labels", statusBadge(link), link.tags.slice(0, 2).map(tagChip),
        link.tags.length > 2 && h("span", { class: "badge", title: link.tags.slice(2).join(", ") }, `+${link.tags.length - 2}`)),
      stats,
      opener);
    current = link;
  }

  // The menu outlives each redrawing, so that a dialog has somewhere to return the focus to.
  let current = first;
  const opener = menu(`Actions for /${first.code}`, () => linkActions(current, show));
  show(first);
  return row;
}
