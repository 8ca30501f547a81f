// Reading and changing a link. Whatever shows the link hears of the result, so no two parts of the
// screen disagree, even if the answer comes after the visitor has gone to another page.
import { linkAPI, Problem, problem } from "./api.js";
import { linkKey } from "./linkid.js";
import { notStarted } from "./rulewords.js";

const news = new EventTarget();

/** @param {LinkID} id @param {Link} [link] */
function announce(id, link) {
  news.dispatchEvent(new CustomEvent(linkKey(id), { detail: link }));
  return link;
}

/** What can change while a link's version stays as it is. @param {Link} link */
const phase = (link) => JSON.stringify([link.long_url, link.expired, link.clicks_left, link.blocked, link.health, notStarted(link)]);

/** Calls show with each later state of a link, and with nothing once it is deleted. @param {Link} first @param {AbortSignal} signal @param {(link?: Link) => void} show */
export function follow(first, signal, show) {
  let shown = first;
  let shownPhase = phase(first);
  news.addEventListener(linkKey(first), (event) => {
    /** @type {Link | undefined} */
    const link = /** @type {CustomEvent} */ (event).detail ?? undefined;
    // A slow read can bring an old version.
    if (link && (link.version < shown.version || (link.version === shown.version && phase(link) === shownPhase))) return;
    if (link && !link.long_url && shown.long_url) beforeExpiry.set(linkKey(link), shown);
    shown = link ?? shown;
    shownPhase = phase(shown);
    show(link);
  }, { signal });
}

/** The links that expired before the visitor's eyes, by their keys. The server forgets where they led. @type {Map<string, Link>} */
export const beforeExpiry = new Map();

/** Returns nothing if the visitor has no such link. @param {LinkID} id @param {AbortSignal} [signal] */
export async function readLink(id, signal) {
  return announce(id, await linkAPI("GET", id, { signal }).catch((error) => {
    if (problem(error).status !== 404) throw error;
  }));
}

/** @param {LinkID} id @param {LinkEdit} body @param {number} [version] which the link must still have */
export const changeLink = (id, body, version) => write("PATCH", id, { body, version });

/** @param {LinkID} id @param {number} old @param {number} version which the link must still have */
export const revertLink = (id, old, version) => write("POST", id, { part: "revert", body: { version: old }, version });

/** @param {LinkID} id */
export const deleteLink = (id) => write("DELETE", id, {});

/** @param {string} method @param {LinkID} id @param {Parameters<typeof linkAPI>[2]} request */
async function write(method, id, request) {
  try {
    const answer = await linkAPI(method, id, request);
    announce(id, method === "DELETE" ? undefined : answer);
  } catch (error) {
    const { status, unsure, field } = problem(error);
    // A 403 may be the first news of a lock.
    if (unsure || status === 403) readLink(id).catch(() => {}); // the caller reports the outage
    if (status !== 404 || field) throw error;
    announce(id);
    throw new Problem(404, "This link has been deleted meanwhile");
  }
}
