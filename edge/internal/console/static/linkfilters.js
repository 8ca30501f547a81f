// The fields that narrow the list of links. What they hold is part of the page's address.
import { seesAll } from "./access.js";
import { div, fill, h, icon } from "./dom.js";
import { domainFilter } from "./domainpicker.js";
import { commaList, input } from "./forms.js";
import { healthFilter } from "./linkhealth.js";
import { amendAddress } from "./place.js";
import { suggestions } from "./suggestions.js";
import { debounced, newID, slashFocuses } from "./ui.js";

/** @param {Visit} visit @param {Promise<Map<string, string>>} owners @param {import("./domainchoices.js").Choices} choices @param {() => unknown} changed */
export function linkFilters(visit, owners, choices, changed) {
  const { query, signal } = visit;
  const wanted = { q: query.get("q") ?? query.get("prefix") ?? "", tag: query.getAll("tag"), owner: query.get("owner") ?? "", domain: query.get("domain") ?? "", health: query.get("health") ?? "" };
  const tags = new Set(wanted.tag);
  const [tagList, ownerList] = [h("datalist", { id: newID() }), h("datalist", { id: newID() })];
  /** @type {Map<string, string>} */
  let ownerIDs = new Map();

  const searchSoon = debounced(search);
  /** @param {string} name @param {string} label @param {string} placeholder @param {string} value @param {(text: string) => unknown} read @param {string} [list] */
  function filter(name, label, placeholder, value, read, list) {
    const control = input(name, { type: "search", placeholder, "aria-label": label, value, list });
    control.addEventListener("input", () => {
      read(control.value.trim());
      searchSoon();
    });
    return control;
  }
  const box = filter("q", "Search links", "Code, words, tag: or host:", wanted.q, (text) => (wanted.q = text));
  // A tag may have a comma of its own.
  const tag = filter("tag", "Filter by tag", "Tags", wanted.tag.join(", "), (text) => (wanted.tag = tags.has(text) ? [text] : commaList(text)), tagList.id);
  const owner = filter("owner", "Filter by owner", "Owner", wanted.owner, (text) => (wanted.owner = ownerIDs.get(text) ?? text), ownerList.id);
  const domain = domainFilter(choices, query, (name) => {
    wanted.domain = name;
    search();
  });
  const health = healthFilter(visit, (state) => {
    wanted.health = state;
    search();
  });

  owners.then((names) => {
    ownerIDs = new Map([...names].map(([id, name]) => [name, id]));
    fill(ownerList, [...names.values()].map((value) => h("option", { value })));
    if (owner.value === owner.defaultValue) owner.value = names.get(owner.value) ?? owner.value;
    else owner.dispatchEvent(new Event("input"));
  });

  function search() {
    if (signal.aborted) return;
    amendAddress(wanted);
    changed();
  }

  slashFocuses(box, signal);
  return {
    element: h("search", { class: "filters" },
      div("with-icon grow", icon("search"), box, h("kbd", { "aria-hidden": "true" }, "/"), suggestions(box, signal)),
      domain.element,
      div("with-icon", icon("tag"), tag, tagList),
      seesAll() && div("with-icon", icon("user"), owner, ownerList),
      health.element),
    wanted: () => ({ ...wanted }),
    focus: () => box.focus(),
    clear() {
      box.value = tag.value = owner.value = wanted.q = wanted.owner = wanted.health = "";
      health.clear();
      wanted.tag = [];
      domain.set(wanted.domain = "");
      search();
    },
    /** Offers these links' tags as the visitor types. @param {Link[]} links */
    learn(links) {
      for (const name of links.flatMap((link) => link.tags)) tags.add(name);
      fill(tagList, [...tags].sort().map((value) => h("option", { value })));
    },
  };
}
