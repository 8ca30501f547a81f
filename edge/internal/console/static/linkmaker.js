// Makes each link once, however often it is asked for after a failure.
import { api, Problem, problem } from "./api.js";

// randomUUID needs HTTPS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {Me} me */
export function linkMaker(me) {
  /** The latest request that may have made a link. @type {{typed: string, body: object, once: string} | undefined} */
  let unsure;

  /**
   * @param {object} body
   * @param {string} typed tells a repeat from a new request. The body will not do, as "in a day" moves on.
   * @returns {Promise<MadeLink>}
   */
  return async (body, typed) => {
    const request = unsure?.typed === typed ? unsure : { typed, body, once: newKey() };
    let safe = me.idempotent;
    /** @type {MadeLink} */
    const link = await api("POST", "urls", request).catch((cause) => {
      // A region that is cut off has made nothing, and can still generate a link without a key.
      if (problem(cause).field !== "Idempotency-Key" || request === unsure) throw cause;
      safe = false;
      return api("POST", "urls", { body });
    }).catch((cause) => {
      const error = problem(cause);
      if (error.unsure && safe) unsure = request;
      if (error.unsure) error.message += safe ? " Trying again will not make a second link." : " Look in the list before you try again.";
      throw error;
    });
    unsure = undefined;
    if (link.deleted) throw new Problem(410, "The first try made this link, and it has been deleted since. Try again for a new one");
    return link;
  };
}
