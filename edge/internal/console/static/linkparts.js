// How a link is shown, and what can be done to it, wherever it appears.
import { linkAPI, problem, queryText } from "./api.js";
import { div, h, icon, span } from "./dom.js";
import { bare, date, dateTime, hour } from "./format.js";
import { confirm, dialog } from "./forms.js";
import { changeLink, deleteLink } from "./linkapi.js";
import { editLink } from "./linkedit.js";
import { domainOf, linkKey, linkLabel } from "./linkid.js";
import { ownScript } from "./punycode.js";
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

/** Only web addresses can be clicked. Another scheme could start an application. @param {AnyLink} link */
export function destination(link) {
  const url = link.long_url;
  return div("destination", icon("to"), /^https?:\/\//i.test(url)
    ? h("a", { class: "clip", href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, bare(url))
    : span("clip", url || "The destination was dropped when the link expired"));
}

/** @param {Link} link */
export function statusBadge(link) {
  if (link.domain_removed) return badge("Domain removed", "bad");
  if (!link.long_url) return badge("Expired", "bad");
  if (link.disabled) return badge("Disabled", "warn");
  if (!link.expires_at) return;
  const today = date(link.expires_at) === date(new Date().toISOString());
  return h("span", { class: "badge", title: dateTime(link.expires_at) }, `Until ${(today ? hour : date)(link.expires_at)}`);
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

/** @param {Link} link @param {() => unknown} [deleted] @returns {import("./ui.js").MenuItem[]} */
export function linkActions(link, deleted) {
  const remove = () => confirm(`Delete ${linkLabel(link)}?`,
    "It stops redirecting for good, and its code can never be used again. To pause it instead, disable it.", "Delete link", async () => {
      await deleteLink(link);
      deleted?.();
      toast("Link deleted");
    });
  return [
    { label: "Edit", icon: "edit", run: () => editLink(link) },
    { label: "QR code", icon: "qr", run: () => showQR(link) },
    { label: link.disabled ? "Enable" : "Disable", icon: link.disabled ? "play" : "ban", run: () => toggleLink(link) },
    { label: "Delete", icon: "trash", run: remove, danger: true },
  ];
}
