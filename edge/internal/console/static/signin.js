import { api, Problem, problem } from "./api.js";
import { div, h } from "./dom.js";
import { checkbox, field, form, input, submitButton } from "./forms.js";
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
      throw problem(error).status === 401 ? new Problem(401, "This key is unknown or revoked. Check that all of it was copied", "key") : error;
    });
    session.begin(value, lasting.checked);
    enter(me);
  }

  return h("main", { class: "alone" }, div("sign-in",
    h("img", { src: "logo.svg", alt: "" }),
    h("h1", {}, "Sign in to hopring"),
    form("card stack", submit,
      reason && notice(reason), field("API key", key), checkbox("Stay signed in on this device", lasting), submitButton("Sign in")),
    h("p", { class: "hint" }, "The admin key is the node’s ", h("code", {}, "--admin-key"), ", or else the file ", h("code", {}, "admin-key"),
      " in its data directory. An admin makes keys for everyone else.")));
}
