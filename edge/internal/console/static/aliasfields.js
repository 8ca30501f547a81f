// The fields that say where a new link will be: its domain, and its alias there.
import { div, fill, span } from "./dom.js";
import { domainPicker } from "./domainpicker.js";
import { bare } from "./format.js";
import { field, input } from "./forms.js";
import { ownScript } from "./punycode.js";
import { notice } from "./ui.js";

/** @param {Me} me @param {import("./domainchoices.js").Choices} choices */
export function aliasFields(me, choices) {
  const { memory } = choices;
  const alias = input("custom_alias", { placeholder: "optional", "aria-label": "Alias" });
  const prefix = span("clip");
  const warning = div("stack");
  const picker = domainPicker(choices, { label: "Domain" }, (name) => {
    memory.lastChosen = name;
    showPrefix();
  });
  const domainField = field("Domain", picker.element);

  function showPrefix() {
    fill(prefix, `${ownScript(bare(memory.seen.get(picker.value())?.base_url ?? me.base_url))}/`);
  }

  /** The first choice is the default domain, unless the key may not use that. */
  function show() {
    const { domains = [], next_cursor: more } = memory.first ?? {};
    const stillOffered = more || domains.some(({ name }) => name === memory.lastChosen);
    picker.set((stillOffered && memory.lastChosen) || (domains[0]?.name ?? ""));
    domainField.hidden = picker.element.hidden;
    fill(warning, memory.first && !domains.length && !more && notice("Your key may not make links on any domain. Ask an admin to add you to the owners of one."));
    showPrefix();
  }

  choices.watch(show);
  return { alias, warning, show, domain: picker.value, elements: [domainField, field("Alias", div("prefixed", prefix, alias))] };
}
