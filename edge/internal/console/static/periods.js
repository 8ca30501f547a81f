import { problem } from "./api.js";
import { h } from "./dom.js";
import { hour } from "./format.js";
import { amendAddress } from "./place.js";
import { newID } from "./ui.js";

/** @typedef {{name: string, label: string, steps: number, interval: "hour" | "day"}} Period */

/** @type {Period[]} */
export const periods = [
  { name: "24h", label: "24 hours", steps: 24, interval: "hour" },
  { name: "7d", label: "7 days", steps: 7, interval: "day" },
  { name: "30d", label: "30 days", steps: 30, interval: "day" },
  { name: "90d", label: "90 days", steps: 90, interval: "day" },
  { name: "1y", label: "1 year", steps: 365, interval: "day" },
];

export const usualPeriod = periods[2];

/** The start of a period, whose last step is the one under way. @param {Period} period @param {boolean} local */
function periodStart({ steps, interval }, local) {
  const step = interval === "hour" ? 3600_000 : 86_400_000;
  const now = Date.now() - (local && interval === "day" ? new Date().getTimezoneOffset() * 60_000 : 0);
  const start = new Date((Math.floor(now / step) - steps + 1) * step).toISOString();
  return interval === "day" ? start.slice(0, 10) : start;
}

/**
 * Reads a period's clicks in the visitor's time zone, or in UTC from a node that refuses it, as the first release does.
 * @template T @param {Period} period @param {(range: Query) => Promise<T>} read
 */
export function readPeriod(period, read) {
  const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const inUTC = () => read({ from: periodStart(period, false) });
  if (!tz || tz === "UTC") return inUTC();
  return read({ from: periodStart(period, true), tz }).catch((error) => (problem(error).field === "tz" ? inUTC() : Promise.reject(error)));
}

/** Says which clock an answer's steps follow. @param {Clock & {interval?: Period["interval"]}} answer */
export function clockNote({ interval, tz, late_minutes: late }) {
  if (interval === "hour") return "Hours are in your time zone.";
  if (tz) return `Days are in your time zone, ${tz}${late ? `. Each begins ${late} minutes after midnight, as clicks are kept by the hour in UTC` : ""}.`;
  const midnight = periodStart({ ...usualPeriod, steps: 1 }, false);
  return new Date(midnight).getTimezoneOffset() ? `Days are in UTC, so each begins at ${hour(midnight)} in your time zone.` : "Days are in UTC.";
}

/** Lets the visitor choose how far back to look. The choice is part of the page's address. @param {Period[]} choices @param {URLSearchParams} query @param {() => unknown} changed */
export function periodPicker(choices, query, changed) {
  const name = newID();
  let chosen = choices.find((period) => period.name === query.get("period")) ?? usualPeriod;
  return {
    element: h("div", { class: "segments", role: "radiogroup", "aria-label": "Period" }, choices.map((period) =>
      h("label", {}, h("input", {
        type: "radio", name, class: "unseen", checked: period === chosen,
        onchange: () => {
          chosen = period;
          query.set("period", period.name);
          amendAddress(Object.fromEntries(query));
          changed();
        },
      }), period.label))),
    chosen: () => chosen,
  };
}
