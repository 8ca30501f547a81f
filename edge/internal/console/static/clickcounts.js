// The clicks that a list shows in its rows.
import { api, problem } from "./api.js";
import { linkKey } from "./linkid.js";
import { readPeriod, usualPeriod } from "./periods.js";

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
 * serves many rows, only one is under way, and no link is asked for twice.
 * @param {AbortSignal} signal
 */
export function clickCounter(signal) {
  /** @type {Map<string, import("./linkrow.js").Clicks>} */
  const known = new Map();
  /** @type {import("./linkrow.js").Row[]} */
  let waiting = [];
  /** The domains that the key may no longer use, although it has links there. @type {Set<string>} */
  const refused = new Set();
  let busy = false;

  function showKnown() {
    for (const row of waiting) row.showClicks(known.get(row.key));
    waiting = waiting.filter((row) => !known.has(row.key) && !refused.has(row.id.domain));
  }

  async function ask() {
    while (waiting.length) {
      // The codes of one ranking are on one domain.
      const { domain } = waiting[0].id;
      const codes = fitting(waiting.filter((row) => row.id.domain === domain).map((row) => row.id.code));
      try {
        /** @type {TopLinks} */
        const top = await readPeriod(usualPeriod, (range) => api("GET", "stats/top", { query: { ...range, limit: String(codes.length), code: codes, domain }, signal }));
        for (const code of codes) known.set(linkKey({ code, domain }), { n: top.links.find((link) => link.code === code)?.clicks ?? 0, missing: top.missing_regions });
      } catch (error) {
        if (problem(error).field !== "domain") throw error;
        refused.add(domain);
      }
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
