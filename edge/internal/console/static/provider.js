// Signing in through an OpenID Connect provider. Only this tab holds the ticket that finishes it, so
// no other page can sign the tab in as somebody else.
import { api, Problem } from "./api.js";
import { session } from "./session.js";

const pendingName = "hopring-sign-in";

/** Its host, or nothing. A node of an earlier release has no such route. @returns {Promise<string>} */
export const providerName = () => api("GET", "sign-in").then((offer) => offer.provider, () => "");

/** @param {boolean} lasting */
export async function leaveForProvider(lasting) {
  const { url, ticket } = await api("POST", "sign-in", { body: { console_url: new URL(".", location.href).href } });
  sessionStorage.setItem(pendingName, JSON.stringify({ ticket, lasting, place: location.hash }));
  location.assign(url);
}

/** Finishes a sign-in if the provider has just sent this tab back, and otherwise returns nothing. */
export function returnFromProvider() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("code") && !answer.has("error")) return undefined;
  /** @type {{ticket: string, lasting: boolean, place: string} | null} */
  const pending = JSON.parse(sessionStorage.getItem(pendingName) ?? "null");
  sessionStorage.removeItem(pendingName);
  // The code must not stay in the history.
  history.replaceState(null, "", new URL(`.${pending?.place ?? location.hash}`, location.href));
  if (!pending) return undefined;
  if (answer.has("error")) {
    // Anyone can write an address, so only an error's code is repeated.
    return Promise.reject(new Problem(403, `The provider did not sign you in (${answer.get("error")?.match(/^[a-z_]{1,40}$/) ?? "no reason given"})`));
  }
  return api("POST", "session", { body: { ticket: pending.ticket, code: answer.get("code"), state: answer.get("state") ?? "" } })
    .then(({ key }) => session.begin(key, pending.lasting));
}
