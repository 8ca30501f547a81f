// Reading and changing a link. Whatever shows the link hears of the result, so no two parts of the
// screen disagree, even if the answer comes after the visitor has gone to another page.
import { api, linkPath, Problem, problem } from "./api.js";

const news = new EventTarget();

/** @param {string} code @param {Link} [link] */
function announce(code, link) {
  news.dispatchEvent(new CustomEvent(`/${code}`, { detail: link }));
  return link;
}

/** Calls show with each later state of a link, and with nothing once it is deleted. @param {Link} first @param {AbortSignal} signal @param {(link?: Link) => void} show */
export function follow(first, signal, show) {
  let shown = first;
  news.addEventListener(`/${first.code}`, (event) => {
    /** @type {Link | undefined} */
    const link = /** @type {CustomEvent} */ (event).detail ?? undefined;
    // Expiring leaves the version as it is, and a slow read can bring an old one.
    if (link && (link.version < shown.version || (link.version === shown.version && link.long_url === shown.long_url))) return;
    if (link && !link.long_url && shown.long_url) lastDestinations.set(link.code, shown.long_url);
    shown = link ?? shown;
    show(link);
  }, { signal });
}

/** Where the links that expired before the visitor's eyes had led. The server forgets that. @type {Map<string, string>} */
export const lastDestinations = new Map();

/** Returns nothing if the visitor has no such link. @param {string} code @param {AbortSignal} [signal] */
export async function readLink(code, signal) {
  return announce(code, await api("GET", linkPath(code), { signal }).catch((error) => {
    if (problem(error).status !== 404) throw error;
  }));
}

/** @param {string} code @param {Partial<Link>} body @param {number} [version] which the link must still have */
export const changeLink = (code, body, version) => write("PATCH", code, { body, version });

/** @param {string} code */
export const deleteLink = (code) => write("DELETE", code, {});

/** @param {string} method @param {string} code @param {import("./api.js").Request} request */
async function write(method, code, request) {
  try {
    const answer = await api(method, linkPath(code), request);
    announce(code, method === "DELETE" ? undefined : answer);
  } catch (error) {
    const { status, unsure } = problem(error);
    if (unsure) readLink(code).catch(() => {}); // the caller reports the outage
    if (status !== 404) throw error;
    announce(code);
    throw new Problem(404, "This link has been deleted meanwhile");
  }
}
