// The control that chooses a domain: a menu where there are few, and a search where there are many.
import { div, h, icon, refill, span } from "./dom.js";
import { dialog, input, select } from "./forms.js";
import { ownScript } from "./punycode.js";
import { arrowKeys, debounced, loader } from "./ui.js";

/** @param {string} host */
const spelled = (host) => (ownScript(host) === host ? host : `${ownScript(host)} (${host})`);

/**
 * It is hidden while there is nothing to choose.
 * @param {import("./domainchoices.js").Choices} choices
 * @param {{label: string, value?: string, all?: string}} options `all` names the choice of no domain, which a filter has
 * @param {(name: string) => unknown} changed
 */
export function domainPicker(choices, { label, value = "", all }, changed) {
  const element = h("div", { class: "domain-picker", "aria-busy": "true" });
  choices.asked.then(() => (element.ariaBusy = null));
  /** @param {string} name @returns {[string, string]} */
  const option = (name) => [name, name ? spelled(choices.memory.seen.get(name)?.host ?? name) : all ?? ""];
  /** @param {Domain[]} domains */
  const names = (domains) => [...(all ? [""] : []), ...domains.map(({ name }) => name)];

  function menu() {
    // A page's address can filter by a domain that is not on offer, such as a removed one.
    const control = select("domain", [...new Set([...names(choices.memory.first?.domains ?? []), value])].map(option), value);
    control.ariaLabel = label;
    control.addEventListener("change", () => changed(value = control.value));
    return control;
  }

  function opener() {
    const [, text] = option(value);
    return h("button", { type: "button", name: "domain", class: "picker clip", "aria-haspopup": "dialog", "aria-label": `${label}: ${text}`, onclick: find }, text);
  }

  function show() {
    element.hidden = !choices.several() && !(all && value);
    refill(element, !element.hidden && (choices.memory.first?.next_cursor ? opener() : menu()));
  }

  function find() {
    const text = input("q", { type: "search", placeholder: "Part of its name", "aria-label": "Find a domain" });
    const region = div("domain-matches");
    const closed = new AbortController();
    const load = loader(region, async (signal) => {
      const q = text.value.trim();
      const { domains, next_cursor: more } = await choices.search(q, signal);
      if (!domains.length) return h("p", { class: "hint", role: "status" }, "No domain that you may use has that in its name.");
      return [
        names(domains).filter((name) => name || !q).map(option).map(([name, words]) =>
          h("button", { type: "button", "aria-current": name === value && "true", onclick: () => choose(name) }, span("clip", words), name === value && icon("check"))),
        more && h("p", { class: "hint" }, "There are more. Type more of the name to find them."),
      ];
    }, closed.signal);

    /** @param {string} name */
    function choose(name) {
      asking.close();
      value = name;
      show();
      element.dispatchEvent(new Event("input", { bubbles: true })); // as a menu does, which takes a form's refusal away
      changed(name);
    }

    /** Enter takes the first match of what has been typed, which the list may not show yet. @param {KeyboardEvent} event */
    async function takeFirst(event) {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      entered = true;
      await load();
      if (entered) /** @type {HTMLElement | null} */ (region.querySelector(":scope > button"))?.click();
    }

    let entered = false;
    const loadSoon = debounced(() => entered || load());
    text.addEventListener("input", () => {
      entered = false;
      loadSoon();
    });
    text.addEventListener("keydown", takeFirst);
    const asking = dialog("Choose a domain", () => div("stack", div("with-icon", icon("search"), text), region));
    asking.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && arrowKeys(event, [text, ...region.querySelectorAll("button")]));
    asking.addEventListener("close", () => {
      entered = false;
      closed.abort();
    });
    load();
  }

  choices.watch(show);
  return {
    element,
    value: () => value,
    /** @param {string} name */
    set(name) {
      value = name;
      show();
    },
  };
}

/** A picker that narrows a list. @param {import("./domainchoices.js").Choices} choices @param {URLSearchParams} query @param {(name: string) => unknown} changed */
export const domainFilter = (choices, query, changed) =>
  domainPicker(choices, { label: "Filter by domain", all: "All domains", value: query.get("domain") ?? "" }, changed);
