import { api, Problem, problem } from "./api.js";
import { div, h } from "./dom.js";
import { checkbox, field, form, input, submitButton } from "./forms.js";
import { leaveForProvider, providerName } from "./provider.js";
import { session } from "./session.js";
import { notice } from "./ui.js";

/** @param {(me: Me) => void} enter @param {string} [reason] why the last session ended */
export function signInPage(enter, reason) {
  const key = input("key", { type: "password", autocomplete: "current-password", placeholder: "Paste your key" });
  const lasting = input("lasting", { type: "checkbox" });

  async function submit() {
    const value = key.value.trim();
    if (!/^[ -~]+$/.test(value)) throw new Problem(400, "Paste an API key. It has only plain letters, digits and signs", "key");
    const me = await api("GET", "me", { key: value }).catch((error) => {
      const { status, detail } = problem(error);
      if (status !== 401) throw error;
      throw new Problem(401, /expired/.test(detail) ? "This key has expired. Ask an admin for a new one" : "This key is unknown or revoked. Check that all of it was copied", "key");
    });
    session.begin(value, lasting.checked);
    enter(me);
  }

  const heading = h("h1", {}, "Sign in to hopring");
  // The key's form never waits for this, as it is the way in during an outage.
  providerName().then((name) => name && heading.after(form("card stack", () => leaveForProvider(lasting.checked),
    submitButton("Use single sign-on"), h("p", { class: "hint" }, `You sign in at ${name}, and come back here.`))));

  return h("main", { class: "alone" }, div("sign-in",
    h("img", { src: "logo.svg", alt: "" }),
    heading,
    form("card stack", submit,
      reason && notice(reason), field("API key", key), checkbox("Stay signed in on this device", lasting), submitButton("Sign in")),
    h("p", { class: "hint" }, "The admin key is the node’s ", h("code", {}, "--admin-key"), ", or else the file ", h("code", {}, "admin-key"),
      " in its data directory. An admin makes keys for everyone else.")));
}
