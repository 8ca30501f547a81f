// The field that says who may use a domain. An owner's id can hold a comma, so each is added by itself.
import { div, fill, h, span } from "./dom.js";
import { field, input } from "./forms.js";
import { button, iconButton, newID } from "./ui.js";

/** @param {string[]} first @param {Map<string, string>} names of the owners that have keys */
export function ownersField(first, names) {
  const chosen = new Set(first);
  const known = h("datalist", { id: newID() }, [...names].map(([id, value]) => id !== "admin" && h("option", { value })));
  const typed = input("owners", { list: known.id, placeholder: "Name or id" });
  const list = h("ul", { class: "owners" });
  const effect = h("p", { class: "hint", role: "status" });

  function show() {
    fill(list, [...chosen].map((id) => h("li", {},
      h("bdi", { class: "clip" }, names.get(id) ?? id),
      !names.has(id) && span("muted", "has no key"),
      iconButton(`Take ${names.get(id) ?? id} off the list`, "close", () => {
        chosen.delete(id);
        show();
        typed.focus();
      }))));
    fill(effect, chosen.size ? "Only these owners and admins may make and edit links here." : "With no owners listed, everyone may make links here.");
  }

  function add() {
    const text = typed.value.trim();
    if (text) chosen.add([...names].find(([, name]) => name === text)?.[0] ?? text);
    typed.value = "";
    show();
  }

  typed.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !typed.value.trim()) return;
    event.preventDefault();
    add();
  });
  show();
  const element = field("Who may use it", div("owner-entry", typed, known, button("Add", add, { of: "this owner" })));
  element.append(list, effect);
  return {
    element,
    /** Includes one that was typed and not yet added. */
    read() {
      add();
      return [...chosen];
    },
  };
}
