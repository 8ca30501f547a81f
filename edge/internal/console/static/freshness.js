import { div, fill } from "./dom.js";
import { hour } from "./format.js";
import { badge, notice } from "./ui.js";

/** Says whether a page is live, and if it is not, why and since when. @param {string} subject as in "the link" */
export function freshness(subject) {
  const element = div("", badge("Live", "good live"));
  const warning = div("stack");
  let seen = new Date();
  let shown = "";
  return {
    badge: element,
    warning,
    /** @param {Error} [error] */
    report(error) {
      if (!error) seen = new Date();
      const text = error ? `${error.message} This is ${subject} as it was at ${hour(seen.toISOString())}. The page keeps trying by itself.` : "";
      if (shown === (shown = text)) return;
      fill(element, error ? badge("Reconnecting", "warn") : badge("Live", "good live"));
      fill(warning, text && notice(text));
    },
  };
}
