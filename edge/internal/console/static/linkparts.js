// How a link is shown, and what can be done to it, wherever it appears.
import { isAdmin, mayChange } from "./access.js";
import { linkAPI, problem, queryText } from "./api.js";
import { blockedBadge } from "./blocked.js";
import { div, h, icon, span } from "./dom.js";
import { bare, compact, date, dateTime, hour, plural } from "./format.js";
import { confirm, dialog } from "./forms.js";
import { changeLink, deleteLink } from "./linkapi.js";
import { editLink } from "./linkedit.js";
import { domainOf, linkKey, linkLabel } from "./linkid.js";
import { ownScript } from "./punycode.js";
import { hasExpired, notStarted } from "./rulewords.js";
import { badge, button, loader, toast } from "./ui.js";

/** @typedef {Pick<Link, "code" | "domain" | "short_url" | "long_url">} AnyLink */

/** @param {Query} query */
export const linksAddress = (query) => `#/links?${queryText(query)}`.replace(/\?$/, "");

/** @param {string} text */
const hue = (text) => [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);

/** The destination's initial. Fetching its icon would tell the site who looks at the link. @param {AnyLink} link */
export function avatar(link) {
  const host = /^https?:\/\/(?:www\.)?([^/?#]+)/i.exec(link.long_url)?.[1];
  return h("span", { class: `avatar ${host ? "tinted" : ""}`, "--hue": hue(host ?? ""), "aria-hidden": "true" }, host?.[0].toUpperCase() ?? icon("link"));
}

/** @param {AnyLink} link */
export function shortName(link) {
  const base = link.short_url.split("/").slice(0, -link.code.split("/").length).join("/");
  const host = h("span", { class: domainOf(link) ? "base added" : "base", title: base.includes("xn--") && bare(base) }, ownScript(bare(base)));
  return [host, span("slash", "/"), h("bdi", { class: "clip" }, link.code)];
}

/** Only web addresses can be clicked. Another scheme could start an application, and a blocked one could do harm. @param {Pick<Link, "long_url" | "blocked">} link */
export function destination(link) {
  const url = link.long_url;
  return div("destination", icon("to"), /^https?:\/\//i.test(url) && link.blocked?.url !== url
    ? h("a", { class: "clip", href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, bare(url))
    : span("clip", url || "The destination was dropped when the link expired"));
}

/** @param {string} word @param {string} at @param {string} [tone] */
function timeBadge(word, at, tone = "") {
  const today = date(at) === date(new Date().toISOString());
  return h("span", { class: `badge ${tone}`, title: dateTime(at) }, `${word} ${(today ? hour : date)(at)}`);
}

/** Says why a link does not lead to its destination, if it does not. @param {Link} link */
export function closedBadge(link) {
  if (link.domain_removed) return badge("Domain removed", "bad");
  if (hasExpired(link)) return badge("Expired", "bad");
  if (link.disabled) return badge("Disabled", "warn");
  if (link.blocked) return blockedBadge(link.blocked);
  if (link.starts_at && notStarted(link)) return timeBadge("Starts", link.starts_at, "accent");
  if (link.clicks_left === 0) return badge("Used up", "bad");
}

/** @param {Link} link */
export function statusBadge(link) {
  const { expires_at: at, clicks_left: left } = link;
  return closedBadge(link) ?? [at && timeBadge("Until", at), left !== undefined && badge(`${compact(left)} left`)];
}

/** @param {Link} link */
export function decisionBadges({ rules, split, nearest, has_password: guarded, locked }) {
  const chooses = [rules && plural(rules.length, "rule"), split && "Split", nearest && plural(nearest.length, "place")].filter(Boolean).join(" · ");
  return [chooses && span("badge", icon("split"), chooses), guarded && span("badge", icon("lock"), "Password"), locked && badge("Locked", "warn")];
}

/** @param {string} tag */
export const tagChip = (tag) =>
  h("a", { class: "tag", href: linksAddress({ tag }), title: "Show the links with this tag" },
    h("span", { class: "badge tinted", "--hue": hue(tag) }, h("bdi", { class: "clip" }, tag)));

/** @param {Link} link */
export function showQR(link) {
  /** @type {string[]} */
  const blobs = [];
  const region = div("qr");
  const element = dialog("QR code", () => region);
  element.addEventListener("close", () => blobs.forEach(URL.revokeObjectURL));
  loader(region, async (signal) => {
    // An img cannot send the key, so the images are fetched.
    const files = await Promise.all(["png", "svg"].map(async (format) => {
      const href = URL.createObjectURL(await linkAPI("GET", link, { part: "qr", query: { format, size: "1024" }, signal }));
      blobs.push(href);
      return { format, href };
    }));
    return [
      div("qr-frame", h("img", { src: files[1].href, alt: `QR code of ${link.short_url}` })),
      div("short", shortName(link)),
      h("footer", {}, files.map(({ format, href }) =>
        h("a", { class: "button", href, download: `${linkKey(link).replace(/^\//, "").replaceAll("/", "-")}.${format}` }, icon("download"), format.toUpperCase()))),
    ];
  })();
}

/** @param {Link} link */
export const qrButton = (link) => button("QR code", () => showQR(link), { icon: "qr" });

/** Makes a change that has no form, and says how it went. @param {Link} link @param {Partial<Link>} change @param {string} done as in "Link disabled" */
export async function changeAtOnce(link, change, done) {
  const label = linkLabel(link);
  toast(`Changing ${label}…`, "clock");
  try {
    await changeLink(link, change);
    toast(`Link ${done}`);
  } catch (error) {
    const { message, unsure, status } = problem(error);
    if (status !== 401) toast(unsure ? `${label}: ${message}` : `${label} was not ${done}. ${message}`, "alert");
  }
}

/** @param {Link} link */
export const toggleLink = (link) => changeAtOnce(link, { disabled: !link.disabled }, link.disabled ? "enabled" : "disabled");

/** @param {Link} link @param {RuleTerms | undefined} terms @param {() => unknown} [deleted] @returns {import("./ui.js").MenuItem[]} */
export function linkActions(link, terms, deleted) {
  const remove = () => confirm(`Delete ${linkLabel(link)}?`,
    "It stops redirecting for good, and its code can never be used again. To pause it instead, disable it.", "Delete link", async () => {
      await deleteLink(link);
      deleted?.();
      toast("Link deleted");
    });
  /** @type {import("./ui.js").MenuItem} */
  const qr = { label: "QR code", icon: "qr", run: () => showQR(link) };
  if (!mayChange(link)) return [qr];
  /** @type {import("./ui.js").MenuItem} */
  const lock = { label: link.locked ? "Unlock" : "Lock", icon: "lock", run: () => changeAtOnce(link, { locked: !link.locked }, link.locked ? "unlocked" : "locked") };
  return [
    { label: "Edit", icon: "edit", run: () => editLink(link, terms) },
    qr,
    { label: link.disabled ? "Enable" : "Disable", icon: link.disabled ? "play" : "ban", run: () => toggleLink(link) },
    ...(isAdmin() && link.locked !== undefined ? [lock] : []),
    { label: "Delete", icon: "trash", run: remove, danger: true },
  ];
}
