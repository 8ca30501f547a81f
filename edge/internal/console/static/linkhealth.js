// What the link checker has found: the list's filter, a row's mark, and the cause on a link's page.
/// <reference path="../health.d.ts" />
import { div, h } from "./dom.js";
import { dateTime } from "./format.js";
import { checkbox } from "./forms.js";
import { badge, fact, notice } from "./ui.js";

/** It is left out where links have never been checked, unless the address asks for it. @param {Visit} visit @param {(health: string) => unknown} changed */
export function healthFilter({ me, query }, changed) {
  /** @type {HTMLInputElement} */
  const box = h("input", { type: "checkbox", name: "health", checked: !!query.get("health"), onchange: () => changed(box.checked ? "broken" : "") });
  return { element: (me.checks_links || box.checked) && checkbox("Only broken", box), clear: () => (box.checked = false) };
}

/** @param {Link} link */
export const brokenBadge = ({ health }) =>
  health?.state === "broken" && h("span", { class: "badge bad", title: `Checked ${dateTime(health.checked_at)}: ${health.cause}` }, "Broken");

/** @param {Link} link */
export function healthNotice({ health, long_url: own }) {
  if (!health?.failing_since) return;
  const verdict = health.state === "broken" ? "is broken" : "is failing, and will be checked again";
  const since = `It has failed since ${dateTime(health.failing_since)}.`;
  if (health.url === own) return notice(`The destination ${verdict}: ${health.cause}. ${since}`);
  return notice(`One of the destinations ${verdict}: ${health.cause}. ${since}`, "warn", div("", h("bdi", { class: "checked-url" }, health.url)));
}

/** @type {Record<Health["state"], [string, string]>} */
const states = { ok: ["Works", "good"], failing: ["Failing", "warn"], broken: ["Broken", "bad"], unknown: ["Not known", ""] };

/** @param {Link} link */
export const healthFacts = ({ health }) => health && [
  fact("Destination", [badge(...states[health.state]), health.state === "unknown" && h("span", { class: "hint" }, health.cause)]),
  fact("Checked", dateTime(health.checked_at)),
];
