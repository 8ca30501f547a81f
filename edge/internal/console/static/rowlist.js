// A list in a form, whose rows can be added, removed and moved.
import { div, fill, h, span } from "./dom.js";
import { edited } from "./forms.js";
import { button, iconButton } from "./ui.js";

/**
 * A row names its controls as it is read, by their place in the request. So a refusal finds the
 * control that was sent, even if rows have moved since.
 * @template T @typedef {{content: Child, read: (place: string) => T}} Row
 */

/** @param {Element} element */
export const focusIn = (element) => /** @type {HTMLElement | null} */ (element.querySelector("input, select"))?.focus();

/**
 * @template T @template {Row<T>} R
 * @param {object} list
 * @param {string} list.name is the API's, and the class of the list
 * @param {string} list.noun @param {number} list.most
 * @param {boolean} [list.ordered] numbers the rows, and lets them move
 * @param {(value?: T) => R} list.make
 * @param {() => unknown} [list.emptied] is called in place of removing the last row, which cannot be removed without it
 * @param {(T | undefined)[]} first @param {Child} [actions] go beside the button that adds
 */
export function rowList({ name, noun, most, ordered, make, emptied }, first, actions) {
  /** @type {ReturnType<typeof entry>[]} */
  const entries = [];
  const list = div(`rows ${name}`);
  const status = h("span", { class: "hint", role: "status" });
  const more = button(`Add a ${noun}`, () => {
    if (entries.length >= most) return fill(status, `The most is ${most}.`);
    focusIn(add(undefined));
    renumber();
  }, { icon: "plus", kind: "small" });
  more.name = name; // takes a refusal of the whole list

  /** @param {R} row */
  function entry(row) {
    const title = span("name");
    const up = iconButton("", "up", () => move(row, -1));
    const down = iconButton("", "down", () => move(row, 1));
    const drop = iconButton("", "close", () => {
      if (entries.length === 1) return emptied?.();
      remove(row);
      more.focus({ preventScroll: true });
    });
    const element = h("div", { class: "row field", role: "group" },
      ordered ? [div("row-header", title, up, down, drop), row.content] : div("cells", row.content, drop));
    return { row, element, title, up, down, drop };
  }

  /** @param {T | undefined} value */
  function add(value) {
    const added = entry(make(value));
    entries.push(added);
    list.append(added.element);
    return added.element;
  }

  /** @param {R} row */
  function remove(row) {
    entries.splice(entries.findIndex((each) => each.row === row), 1)[0].element.remove();
    renumber();
  }

  /** It is the neighbour that leaves the page for a moment, so the focus stays. @param {R} row @param {1 | -1} step */
  function move(row, step) {
    const from = entries.findIndex((each) => each.row === row);
    const [moved, other] = [entries[from], entries[from + step]];
    [entries[from], entries[from + step]] = [other, moved];
    moved.element[step < 0 ? "after" : "before"](other.element);
    renumber();
    const [same, opposite] = step < 0 ? [moved.up, moved.down] : [moved.down, moved.up];
    (same.disabled ? opposite : same).focus();
    moved.element.scrollIntoView({ block: "nearest" });
    fill(status, span("unseen", `It is now ${noun} ${from + step + 1} of ${entries.length}.`));
  }

  function renumber() {
    entries.forEach(({ element, title, up, down, drop }, i) => {
      const label = `${noun} ${i + 1}`;
      title.textContent = element.ariaLabel = label[0].toUpperCase() + label.slice(1);
      up.title = up.ariaLabel = `Move ${label} up`;
      down.title = down.ariaLabel = `Move ${label} down`;
      drop.title = drop.ariaLabel = `Remove ${label}`;
      up.disabled = i === 0;
      down.disabled = i === entries.length - 1;
      drop.disabled = entries.length === 1 && !emptied;
    });
    fill(status);
    edited(list);
  }

  /** @param {(T | undefined)[]} values */
  function append(values) {
    values.forEach(add);
    renumber();
  }

  append(first);
  return {
    element: div("field", list, div("field", div("row-actions", more, actions, status))),
    append,
    remove,
    rows: () => entries.map(({ row }) => row),
    read: () => entries.map(({ row }, i) => row.read(`${name}/${i}`)),
  };
}
