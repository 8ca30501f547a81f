// How a domain is shown and reached, wherever it appears.
import { queryText } from "./api.js";
import { h } from "./dom.js";
import { badge } from "./ui.js";

/** @param {string} name @param {string} [file] */
export const domainPath = (name, file) => `domains/${encodeURIComponent(name)}${file ? `/files/${file}` : ""}`;

/** @param {string} name */
export const domainAddress = (name) => `#/domains?${queryText({ name })}`;

/** Names in other scripts can look alike, and a DNS provider may ask for this form. @param {Domain} domain */
export const asciiName = ({ host, display_name: shown }) => host !== shown && h("code", { class: "muted clip", title: host }, host);

/** @param {Domain} domain */
export function stateBadge({ name, state }) {
  if (state === "removed") return badge("Removed", "bad");
  if (state === "adding") return badge("Being added", "warn");
  return name === "default" && badge("Default", "accent");
}

/** @param {Domain} domain @param {Map<string, string>} names of owners @param {number} [most] how many to name */
export function whoMayUse({ owners }, names, most = Infinity) {
  const named = owners.slice(0, most).map((id) => names.get(id) ?? id).join(", ");
  return owners.length > most ? `${named} and ${owners.length - most} more` : named || "Everyone";
}
