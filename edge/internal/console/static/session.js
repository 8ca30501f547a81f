// The key that this browser is signed in with. It travels in a header and never in a cookie, so
// another site cannot make a request with it.
const keyName = "hopring-key";

// A tab works with its own copy, so that it never acts as anyone but the person whom it shows.
let key = sessionStorage.getItem(keyName) ?? localStorage.getItem(keyName);
const tabs = new BroadcastChannel(new URL(".", location.href).pathname);

/** @param {string | null} next @param {boolean} [lasting] whether it outlives the tab */
function keep(next, lasting) {
  key = next;
  if (!next || lasting) sessionStorage.removeItem(keyName);
  if (!next || !lasting) localStorage.removeItem(keyName);
  if (next) (lasting ? localStorage : sessionStorage).setItem(keyName, next);
}

const isLasting = () => localStorage.getItem(keyName) === key;

/** @param {string} [reason] */
const changed = (reason) => dispatchEvent(new CustomEvent("session", { detail: reason }));

export const session = {
  key: () => key,
  /** Whether the key came from signing in through a provider, and so can be ended. */
  fromProvider: () => !!key?.startsWith("hr_session_"),
  /** Signs every tab in. @param {string} next @param {boolean} lasting */
  begin(next, lasting = isLasting()) {
    keep(next, lasting);
    tabs.postMessage({ key, lasting });
  },
  /** Signs every tab out, as the server has refused the key. */
  lapse: () => session.end(session.fromProvider() ? "Your session has ended. Sign in again." : "Your key no longer works. Ask an admin for a new one."),
  /** Signs every tab out. @param {string} [reason] shown on the sign-in page */
  end(reason) {
    keep(null);
    tabs.postMessage({ key, reason: reason ?? "You signed out in another tab." });
    changed(reason);
  },
};

tabs.addEventListener("message", ({ data }) => {
  if (data === "new tab") return key && tabs.postMessage({ key, lasting: isLasting() });
  if (data.key === key) return;
  keep(data.key, data.lasting);
  changed(data.reason);
});
// A tab that comes back to the console may hold a key that the others have since given up.
tabs.postMessage("new tab");
