// Calls of the API, and the words for what can go wrong with any of them.
import { plural } from "./format.js";
import { domainOf } from "./linkid.js";
import { session } from "./session.js";

/** A failed request. Its status is 0 if there was no answer. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail @param {string} [field] @param {Mend[]} [mends] */
  constructor(status, detail, field = "", mends = []) {
    const text = field && detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail;
    super(text.charAt(0).toUpperCase() + text.slice(1) + (/[./?]$|\/\/\S+$/.test(text) ? "" : "."));
    this.status = status;
    this.field = field;
    this.mends = mends;
    /** The words as they were given. */
    this.detail = text;
    /** Seconds after which the same request may succeed, or 0 if it never will. */
    this.retryAfter = 0;
    /** Whether it was a write that may have taken effect all the same. */
    this.unsure = false;
  }
}

/** @param {unknown} error */
export const problem = (error) => (error instanceof Problem ? error : new Problem(0, String(error)));

// A node refuses a key that has too much under way.
let freeTurns = 4;
/** @type {((value?: unknown) => void)[]} */
const waiting = [];

/** @template T @param {() => Promise<T>} work */
async function inTurn(work) {
  if (freeTurns) freeTurns--;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else freeTurns++;
  }
}

/**
 * @typedef {object} Request
 * @property {Query} [query]
 * @property {unknown} [body] is sent as JSON, unless it is a Blob
 * @property {boolean} [raw] asks for a Blob, even of JSON
 * @property {number} [version] of the link, which must not have changed
 * @property {string} [once] is the Idempotency-Key of a create
 * @property {string} [key] in place of the session's
 * @property {number} [patience] in milliseconds
 * @property {AbortSignal} [signal] gives up a read that nobody waits for any more
 */

/** Leaves empty values out, and repeats a name for each value in a list. @param {Query} query */
export const queryText = (query) =>
  String(new URLSearchParams(Object.entries(query).flatMap(([name, values]) => [values].flat().flatMap((value) => (value ? [[name, value]] : [])))));

/** Returns a JSON answer parsed, and any other as a Blob. @param {string} method @param {string} path @param {Request} request @returns {Promise<any>} */
export async function api(method, path, { query = {}, body, raw, version, once, key, patience = 20_000, signal } = {}) {
  const url = new URL(`../api/v1/${path}`, location.href); // relative, for a proxy that adds a prefix
  url.search = queryText(query);
  const signedIn = session.key();
  const headers = new Headers({ Authorization: `Bearer ${key ?? signedIn}` });
  const payload = body instanceof Blob ? body : JSON.stringify(body);
  if (typeof payload === "string") headers.set("Content-Type", "application/json");
  if (version) headers.set("If-Match", `"${version}"`);
  if (once) headers.set("Idempotency-Key", once);
  const writes = method !== "GET" && path !== "ring/plan";

  const { response, answer } = await inTurn(async () => {
    const until = AbortSignal.any([AbortSignal.timeout(patience), signal ?? []].flat());
    const response = await fetch(url, { method, headers, body: payload, cache: "no-store", signal: until });
    const isJSON = response.status !== 204 && !(raw && response.ok) && response.headers.get("Content-Type")?.includes("json");
    return { response, answer: await (isJSON ? response.json() : response.blob()) };
  }).catch(() => {
    throw outage(0, silence, writes);
  });

  const { status } = response;
  if (response.ok && response.redirected) throw outage(0, "Something in front of the server answered in its place. Reload the page, in case it wants you to sign in again.", writes);
  if (response.ok) return answer;
  if (status === 401 && !key && signedIn === session.key()) session.lapse();
  if (status === 429) throw tooMany(Math.ceil(Number(response.headers.get("Retry-After"))) || 1, writes);
  if (status >= 500 && status !== 501) throw serverFault(status, answer.detail, writes);
  throw new Problem(status, answer.detail ?? `The server answered ${status}. Try again in a moment`, answer.field);
}

const silence = "The server did not answer. Check that it is running and that you are online.";

/** @param {number} status @param {string | undefined} detail is missing from a proxy's own page @param {boolean} writes */
function serverFault(status, detail, writes) {
  if (!detail) return outage(status, silence, writes);
  if (/^the store did not answer/.test(detail)) return outage(status, "The server cannot reach its database just now.", writes);
  if (/^the store refused/.test(detail)) return outage(status, "The server’s database refused this, as it does when its disk is full. An admin will find the cause in the server’s log.", false);
  if (/^the click statistics/.test(detail)) return outage(status, "The server cannot read the clicks just now.", false);
  if (/^the node is starting/.test(detail)) return outage(status, "The server is still starting.", false);
  if (/^Idempotency-Key: /.test(detail)) return Object.assign(outage(status, "This node cannot reach enough of the store just now.", false), { field: "Idempotency-Key" });
  if (/read the link, or try again$/.test(detail)) return outage(status, "Someone else changed this link at the same moment.", writes);
  return outage(status, detail, false);
}

/** @param {number} status @param {string} cause @param {boolean} unsure */
const outage = (status, cause, unsure) =>
  Object.assign(new Problem(status, unsure ? `${cause} This may or may not have been saved.` : cause), { retryAfter: 5, unsure });

/** @param {number} seconds @param {boolean} writes */
function tooMany(seconds, writes) {
  const wait = seconds < 120 ? plural(seconds, "second") : plural(Math.ceil(seconds / 60), "minute");
  const text = `The server has had too many requests from you or your key${writes ? ", so nothing was changed" : ""}. It asks you to wait ${wait}`;
  return Object.assign(new Problem(429, text), { retryAfter: seconds });
}

/** A proxy may decode the code's slashes, and then only a closing one tells docs/stats from the statistics of docs. @param {string} code @param {"stats" | "qr" | "history" | "revert"} [part] */
const linkPath = (code, part) => `urls/${encodeURIComponent(code)}${part || /\/(stats|qr|history)$/.test(code) ? "/" : ""}${part ?? ""}`;

/** Calls a route of one link. @param {string} method @param {LinkID} link @param {Request & {part?: "stats" | "qr" | "history" | "revert"}} request */
export const linkAPI = (method, link, { part, query, ...request } = {}) =>
  api(method, linkPath(link.code, part), { ...request, query: { ...query, domain: domainOf(link) } });
