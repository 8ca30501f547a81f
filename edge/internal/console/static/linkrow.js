// A link's row in the list.
import { div, fill, h, icon, refill, span } from "./dom.js";
import { ago, compact, dateTime } from "./format.js";
import { follow, readLink } from "./linkapi.js";
import { brokenBadge } from "./linkhealth.js";
import { linkKey, linkLabel, linkQuery } from "./linkid.js";
import { avatar, decisionBadges, destination, linkActions, linksAddress, shortName, statusBadge, tagChip } from "./linkparts.js";
import { hasExpired, notStarted } from "./rulewords.js";
import { copyButton, menu } from "./ui.js";

/** @typedef {ReturnType<typeof linkRow>} Row */
/** @typedef {{n: number, missing?: string[]}} Clicks `missing` names the regions whose clicks could not be read */

/**
 * @param {Link} first @param {Visit} visit @param {Promise<Map<string, string>> | false} owners their names, if rows show them
 * @param {() => unknown} removed @param {import("./linkselection.js").Selection} [selection]
 */
export function linkRow(first, { me, signal }, owners, removed, selection) {
  const [key, label] = [linkKey(first), linkLabel(first)];
  let current = first;
  let waits = false;
  let reading = false;
  const row = h("li", { "data-key": key });
  const address = linksAddress(linkQuery(first));
  const total = span("", "Stats");
  const stats = h("a", { class: "clicks", href: address, title: "Clicks in the last 30 days" }, icon("click"), total);
  const made = h("time", { datetime: first.created_at, title: dateTime(first.created_at) }, ago(first.created_at));
  const owner = owners && h("bdi", { class: "owner clip wide-only", title: "Owner" });
  if (owner) owners.then((names) => fill(owner, names.get(first.owner) ?? first.owner));
  // The menu outlives each redrawing, so that a dialog has somewhere to return the focus to.
  const opener = menu(`Actions for ${label}`, () => linkActions(current, me.rules));
  const box = selection?.box(() => current);

  function remove() {
    if (!row.isConnected) return;
    const neighbour = /** @type {HTMLElement | null} */ ((row.nextElementSibling ?? row.previousElementSibling)?.querySelector("a") ?? row.closest("[tabindex]"));
    const focus = () => document.activeElement?.matches("body, main") && neighbour?.focus();
    document.querySelector("dialog")?.addEventListener("close", focus);
    row.remove();
    focus();
    removed();
  }

  /** @param {Link} [link] */
  function show(link) {
    if (!link) return remove();
    current = link;
    waits = notStarted(link);
    row.classList.toggle("inactive", link.disabled || hasExpired(link) || link.clicks_left === 0 || (!!link.blocked && !link.blocked.partly));
    refill(row,
      box,
      avatar(link),
      div("link-text",
        div("line", h("a", { class: "short", href: address }, shortName(link)), copyButton(`Copy ${label}`, link.short_url),
          link.title && h("bdi", { class: "title clip" }, link.title)),
        div("line", destination(link), made, owner)),
      div("labels", brokenBadge(link), statusBadge(link), decisionBadges(link), link.tags.slice(0, 2).map(tagChip),
        link.tags.length > 2 && h("span", { class: "badge", title: link.tags.slice(2).join(", ") }, `+${link.tags.length - 2}`)),
      stats,
      opener);
  }

  follow(first, signal, show);
  show(first);
  return {
    key,
    id: linkQuery(first),
    element: row,
    /** @param {Clicks} [clicks] */
    showClicks(clicks) {
      if (!clicks || total.children.length) return;
      const { n, missing } = clicks;
      fill(total, compact(n), missing && "+", span("wide-only", n === 1 && !missing ? " click" : " clicks"));
      if (missing) stats.title += `, without those from ${missing.join(", ")}, which could not be read`;
    },
    /** Brings up to date what time alone changes, and reads the clicks that are left, which a list does not give. */
    async age() {
      if (made.textContent !== ago(first.created_at)) fill(made, ago(first.created_at));
      if (!row.parentNode || hasExpired(current) || reading) return;
      if (waits && !notStarted(current)) show(current);
      if (Date.parse(current.expires_at ?? "") <= Date.now() || (current.max_clicks && current.clicks_left === undefined)) {
        reading = true;
        await readLink(first, signal).finally(() => (reading = false));
      }
    },
  };
}
