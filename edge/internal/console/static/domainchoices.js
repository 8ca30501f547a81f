// The domains that the visitor's key may use. There can be thousands, so only the first are read.
import { api, problem } from "./api.js";
import { bare } from "./format.js";

const pageLength = 30;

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

  /** @param {string} q part of a name @param {AbortSignal} until */
  const search = (q, until) => list({ q, limit: String(pageLength) }, until);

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

  /** @type {Map<string, Promise<unknown>>} */
  const lookups = new Map();

  return {
    memory,
    search,
    /** Settles once the server has been asked, whatever it said. */
    asked: read(),
    /** Whether there is anything to choose between. */
    several: () => !!memory.first && (memory.first.domains.length > 1 || !!memory.first.next_cursor),
    /** Calls show now, and whenever the choices change. @param {() => unknown} show */
    watch(show) {
      news.addEventListener("change", show);
      show();
    },
    /** Takes a short link apart, if that is what the text is. @param {string} text @returns {Promise<Required<LinkID> | undefined>} */
    async split(text) {
      const [, authority, path] = /^([^/]+)(\/.*)/.exec(bare(text)) ?? [];
      if (!authority?.includes(".") || !URL.canParse(`http://${authority}`)) return;
      const { hostname } = new URL(`http://${authority}`);
      const find = () => [...memory.seen.values()].find(({ host }) => host === hostname);
      await this.asked;
      if (!find() && memory.first?.next_cursor) {
        if (!lookups.has(hostname)) lookups.set(hostname, list({ q: hostname }, signal).catch(() => lookups.delete(hostname)));
        await lookups.get(hostname);
      }
      const domain = find();
      const start = domain && new URL(`${domain.base_url}/`).pathname;
      return start && path.startsWith(start) ? { domain: domain.name, code: path.slice(start.length) } : undefined;
    },
  };
}
