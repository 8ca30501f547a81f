// Coming back to a page as it was left. Its entry in the browser's history holds what that takes.
import { queryText } from "./api.js";
import { h, icon } from "./dom.js";
import { debounced } from "./ui.js";

// The browser would scroll before the rows are there.
history.scrollRestoration = "manual";

/** The page before this one, if a link's or a domain's page may lead back to it. @type {{title: string, address: string} | undefined} */
let latest;

// The address changes a moment before "hashchange" ends the page. A timer that fires in between must
// not write to the next page's entry.
let shown = location.hash;
const leaving = () => location.hash !== shown;

/** Notes where the visitor came from. @param {string} [title] of a page that a link's or a domain's page may lead back to */
export function arrive(title) {
  shown = location.hash;
  if (!history.state) history.replaceState({ from: latest }, "");
  latest = title ? { title, address: location.hash || "#/links" } : undefined;
}

/** Changes the query of the page's address, without adding to the history. @param {Query} query */
export function amendAddress(query) {
  if (leaving()) return;
  const address = `${location.hash.split("?")[0] || "#/links"}?${queryText(query)}`.replace(/\?$/, "");
  history.replaceState({ from: history.state?.from }, "", address);
  shown = location.hash;
  if (latest) latest.address = address;
}

const links = { title: "Links", address: "#/links" };

/** @param {typeof links} [list] where to go if the visitor came from no other page */
export function goBack(list = links) {
  if (history.state?.from) history.back();
  else location.hash = list.address;
}

/** @param {typeof links} [list] as for goBack */
export function backLink(list = links) {
  const { title, address } = history.state?.from ?? list;
  /** @param {MouseEvent} event */
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goBack(list);
  }
  return h("a", { class: "back", href: address, "aria-label": `Back to ${title}`, onclick }, icon("back"), title);
}

/** @typedef {{rows: number, key?: string, top: number, scrolled: number, opened: boolean}} Place */

/**
 * Remembers how far a list was read. The place is held by a row, since rows above it may come and go.
 * @param {HTMLElement} region whose rows have a data-key @param {AbortSignal} signal
 */
export function keepPlace(region, signal) {
  /** @returns {Place | undefined} */
  const saved = () => history.state?.place;
  const rows = () => /** @type {HTMLElement[]} */ ([...region.querySelectorAll("[data-key]")]);
  let restored = false;

  /** @param {Element} [clicked] */
  function save(clicked) {
    if (signal.aborted || leaving() || !restored) return;
    const all = rows();
    const opened = all.find((row) => row.contains(clicked ?? null));
    const row = opened ?? all.find((candidate) => candidate.getBoundingClientRect().top >= 0);
    const place = { rows: all.length, key: row?.dataset.key, top: row?.getBoundingClientRect().top ?? 0, scrolled: scrollY, opened: !!opened };
    history.replaceState({ ...history.state, place }, "");
  }
  // Once the address has changed, the entry is out of reach.
  addEventListener("click", (event) => save(/** @type {Element} */ (event.target).closest("a") ?? undefined), { signal, capture: true });
  addEventListener("scroll", debounced(() => saved()?.opened && saved()?.scrolled === scrollY || save()), { signal });

  /** @param {Place} place */
  function go({ key, top, scrolled, opened }) {
    const row = rows().find((candidate) => candidate.dataset.key === key);
    scrollTo(0, row && scrolled ? scrollY + row.getBoundingClientRect().top - top : scrolled);
    if (opened) row?.querySelector("a")?.focus({ preventScroll: true });
  }

  return {
    /** The place that is yet to be gone back to. */
    pending: () => (restored ? undefined : saved()),
    /** Goes back there, once the rows that are about to be shown are in the page. */
    restore() {
      requestAnimationFrame(() => {
        const place = saved();
        if (place && !restored && !signal.aborted) go(place);
        restored = true;
      });
    },
  };
}
