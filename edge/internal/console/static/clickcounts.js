// The clicks that a list shows in its rows.
import { api, problem } from "./api.js";
import { periodStart, usualPeriod } from "./periods.js";

// A ranking takes 50 codes, and proxies limit the length of an address.
const mostCodes = 50;
const mostBytes = 4000;

/** As many of the first codes as one request can name. @param {string[]} codes */
function fitting(codes) {
  let bytes = 0;
  return codes.slice(0, mostCodes).filter((code) => (bytes += String(new URLSearchParams({ code })).length + 1) <= mostBytes);
}

/**
 * Returns a function that gives rows their clicks. A ranking is hard work for the server, so one
 * serves many rows, only one is under way, and no code is asked for twice.
 * @param {AbortSignal} signal
 */
export function clickCounter(signal) {
  /** @type {Map<string, number>} */
  const known = new Map();
  /** @type {import("./linkrow.js").Row[]} */
  let waiting = [];
  let busy = false;

  function showKnown() {
    for (const row of waiting) if (known.has(row.code)) row.showClicks(known.get(row.code) ?? 0);
    waiting = waiting.filter((row) => !known.has(row.code));
  }

  async function ask() {
    while (waiting.length) {
      const codes = fitting(waiting.map((row) => row.code));
      /** @type {TopLinks} */
      const top = await api("GET", "stats/top", { query: { from: periodStart(usualPeriod), limit: String(codes.length), code: codes }, signal });
      for (const code of codes) known.set(code, top.links.find((link) => link.code === code)?.clicks ?? 0);
      showKnown();
    }
  }

  return async (/** @type {typeof waiting} */ rows) => {
    waiting = rows;
    showKnown();
    if (busy) return;
    busy = true;
    // A refusal that will not pass, as from a node that counts no clicks, ends the asking for good.
    busy = await ask().then(() => false, (error) => !problem(error).retryAfter);
  };
}
