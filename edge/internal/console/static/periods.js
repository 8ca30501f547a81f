import { h } from "./dom.js";
import { newID } from "./ui.js";

/** @typedef {{label: string, steps: number, interval: "hour" | "day"}} Period */

/** @type {Period[]} */
export const periods = [
  { label: "24 hours", steps: 24, interval: "hour" },
  { label: "7 days", steps: 7, interval: "day" },
  { label: "30 days", steps: 30, interval: "day" },
  { label: "90 days", steps: 90, interval: "day" },
  { label: "1 year", steps: 365, interval: "day" },
];

/** Lets the visitor choose how far back to look, starting at 30 days. @param {Period[]} choices @param {() => unknown} changed */
export function periodPicker(choices, changed) {
  const name = newID();
  let chosen = periods[2];
  return {
    element: h("div", { class: "segments", role: "radiogroup", "aria-label": "Period" }, choices.map((period) =>
      h("label", {}, h("input", {
        type: "radio", name, class: "unseen", checked: period === chosen,
        onchange: () => {
          chosen = period;
          changed();
        },
      }), period.label))),
    interval: () => chosen.interval,
    /** The start of the period, whose last step is the one under way. */
    from() {
      const step = chosen.interval === "hour" ? 3600_000 : 86_400_000;
      return new Date((Math.floor(Date.now() / step) - chosen.steps + 1) * step).toISOString();
    },
  };
}
