// Aliases and tags that complete what is typed in the search box, the most clicked first.
import { api } from "./api.js";
import { fill, h } from "./dom.js";
import { debounced, newID } from "./ui.js";

/** Returns the list that the browser offers below the box. @param {HTMLInputElement} box @param {AbortSignal} page */
export function suggestions(box, page) {
  const list = h("datalist", { id: newID() });
  let latest = new AbortController();

  async function suggest() {
    latest.abort();
    latest = new AbortController();
    const [, onlyTags, q] = /^(tag:"?)?([^:]{0,128})$/i.exec(box.value.trim()) ?? [];
    if (!q && !onlyTags) return fill(list);
    const signal = AbortSignal.any([page, latest.signal]);
    /** @type {{suggestions: Suggestion[]} | undefined} */
    const found = await api("GET", "suggestions", { query: { q }, signal }).catch(() => undefined); // the search reports an outage
    if (signal.aborted) return;
    fill(list, found?.suggestions.filter(({ kind }) => !onlyTags || kind === "tag").map((item) => h("option", { value: item.q })));
  }

  box.setAttribute("list", list.id);
  box.addEventListener("input", debounced(suggest));
  return list;
}
