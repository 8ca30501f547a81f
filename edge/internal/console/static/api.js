// The key travels in a header and never in a cookie, so another site cannot make a request with it.
const keyName = "hopring-key";

export const session = {
  key: () => sessionStorage.getItem(keyName) ?? localStorage.getItem(keyName),
  /** @param {string} key @param {boolean} lasting whether it outlives the tab */
  begin: (key, lasting) => (lasting ? localStorage : sessionStorage).setItem(keyName, key),
  /** @param {string} [reason] shown on the sign-in page */
  end(reason) {
    sessionStorage.removeItem(keyName);
    localStorage.removeItem(keyName);
    dispatchEvent(new CustomEvent("signout", { detail: reason }));
  },
};

/** A failed request. Its status is 0 if there was no answer. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail @param {string} [field] */
  constructor(status, detail, field = "") {
    const text = field && detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail;
    super(text.charAt(0).toUpperCase() + text.slice(1) + (/[./?]$|\/\/\S+$/.test(text) ? "" : "."));
    this.status = status;
    this.field = field;
  }
}

/** @param {unknown} error */
export const problem = (error) => (error instanceof Problem ? error : new Problem(0, String(error)));

/**
 * @typedef {object} Request
 * @property {Record<string, string>} [query] empty values are left out
 * @property {unknown} [body]
 * @property {number} [version] of the link, which must not have changed
 * @property {string} [key] in place of the session's
 */

/** Returns a JSON answer parsed, and any other as a Blob. @param {string} method @param {string} path @param {Request} request @returns {Promise<any>} */
export async function api(method, path, { query = {}, body, version, key } = {}) {
  const url = new URL(`../api/v1/${path}`, location.href);
  url.search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  const headers = new Headers({ Authorization: `Bearer ${key ?? session.key()}` });
  if (body) headers.set("Content-Type", "application/json");
  if (version) headers.set("If-Match", `"${version}"`);

  let response, answer;
  try {
    response = await fetch(url, { method, headers, body: JSON.stringify(body), cache: "no-store", signal: AbortSignal.timeout(20_000) });
    const isJSON = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
    answer = await (isJSON ? response.json() : response.blob());
  } catch {
    throw new Problem(0, "The server did not answer. Check that it is running and that you are online, then try again");
  }
  if (response.ok) return answer;
  if (response.status === 401 && !key) session.end("Your key no longer works. Ask an admin for a new one.");
  if (response.status === 412) throw new Problem(412, "Someone else has changed this link. Reload the page to see their change");
  throw new Problem(response.status, answer.detail ?? `The server answered ${response.status}. Try again in a moment`, answer.field);
}

/** @param {string} code */
export const linkPath = (code) => `urls/${encodeURIComponent(code)}`;
