// The domains that the visitor's key may use. There can be thousands, so only the first are read.
import { api, problem } from "./api.js";

const pageLength = 30;

/** The name in ASCII, if the text can be one. @param {string} text */
const hostIn = (text) => (text.includes(".") && URL.canParse(`http://${text}`) ? new URL(`http://${text}`).hostname : "");

/** @typedef {{first?: DomainList, seen: Map<string, Domain>, lastChosen?: string}} Memory */
/** @typedef {ReturnType<typeof domainChoices>} Choices */

/** It outlasts a page, so that the next is drawn with its pickers in place. @type {WeakMap<Me, Memory>} */
const memories = new WeakMap();

/** @param {Visit} visit */
export function domainChoices({ me, signal }) {
  /** @type {Memory} */
  const memory = memories.get(me) ?? { seen: new Map() };
  memories.set(me, memory);
  const news = new EventTarget();

  /** @param {Query} query @param {AbortSignal} until @returns {Promise<DomainList>} */
  async function list(query, until) {
    /** @type {DomainList} */
    const page = await api("GET", "domains", { query, signal: until });
    for (const domain of page.domains) memory.seen.set(domain.name, domain);
    return { ...page, domains: page.domains.filter(({ state }) => state === "active") };
  }

  /** Asks for the page that starts at a name, since a search may have thousands of longer ones first. @param {string} host @param {AbortSignal} until */
  const exactly = async (host, until) => (await list({ cursor: host, limit: "1" }, until)).domains.find((domain) => domain.host === host);

  /** A domain with just that name comes first. @param {string} q part of a name @param {AbortSignal} until */
  async function search(q, until) {
    const page = await list({ q, limit: String(pageLength) }, until);
    const host = hostIn(q);
    const exact = host && (page.domains.find((domain) => domain.host === host) ?? (page.next_cursor && await exactly(host, until)));
    return exact ? { ...page, domains: [exact, ...page.domains.filter((domain) => domain !== exact)] } : page;
  }

  async function read() {
    try {
      const before = JSON.stringify(memory.first);
      memory.first = await search("", signal);
      if (JSON.stringify(memory.first) !== before) news.dispatchEvent(new Event("change"));
    } catch (error) {
      // A node that has not been upgraded answers 404, and has only the default domain.
      const { retryAfter } = problem(error);
      if (retryAfter) setTimeout(() => signal.aborted || read(), 1000 * retryAfter);
    }
  }

  const asked = read();

  return {
    memory,
    search,
    /** Settles once the server has been asked, whatever it said. */
    asked,
    /** Whether there is anything to choose between. */
    several: () => !!memory.first && (memory.first.domains.length > 1 || !!memory.first.next_cursor),
    /** Calls show now, and whenever the choices change. @param {() => unknown} show */
    watch(show) {
      news.addEventListener("change", show);
      show();
    },
  };
}
