// The check boxes of a list of links, and the bar above it that acts on those that are ticked.
import { div, fill, h } from "./dom.js";
import { count } from "./format.js";
import { actions, countMatching, offer } from "./linkbulk.js";
import { linkLabel } from "./linkid.js";
import { arrowKeys, button } from "./ui.js";

/** @typedef {ReturnType<typeof linkSelection>} Selection */

/** @param {HTMLElement} list @param {Query} filter which the list shows @param {() => unknown} changed hears that links were */
export function linkSelection(list, filter, changed) {
  /** @type {WeakMap<HTMLInputElement, () => Link>} */
  const links = new WeakMap();
  const boxes = () => /** @type {HTMLInputElement[]} */ ([...list.querySelectorAll(".pick input")]);
  /** Where a range starts. @type {HTMLInputElement | undefined} */
  let anchor;
  // With matching, the links that are not shown yet are selected too.
  let [more, matching] = [false, false];

  /** @type {HTMLInputElement} */
  const all = h("input", { type: "checkbox", "aria-label": "Select all on this page", onchange: () => tick(boxes(), all.checked) });
  const status = h("span", { role: "status" });
  const widen = button("Select all that match", () => {
    matching = true;
    all.focus();
    show();
  }, { kind: "small" });
  const buttons = div("actions", actions.map((action) => button(action.verb, () => act(action), { kind: "small", of: "the selected links" })));

  /** @param {import("./linkbulk.js").Action} action */
  async function act(action) {
    const counted = matching ? await countMatching(filter) : boxes().flatMap((box) => (box.checked && links.get(box)?.()) || []);
    if (!counted) return;
    offer(action, counted, () => {
      all.focus({ preventScroll: true }); // the list comes back without its buttons
      changed();
    });
  }

  /** @param {HTMLInputElement[]} some @param {boolean} checked */
  function tick(some, checked) {
    for (const box of some) box.checked = checked;
    matching &&= checked;
    show();
  }

  function show() {
    const [shown, ticked] = [boxes().length, boxes().filter((box) => box.checked).length];
    all.checked = ticked > 0 && ticked === shown;
    all.indeterminate = ticked > 0 && ticked < shown;
    widen.hidden = !all.checked || !more || matching;
    buttons.hidden = !ticked;
    fill(status, matching ? "All that match are selected" : ticked ? `${count(ticked)} selected` : "");
  }

  /** @param {HTMLInputElement} box @param {boolean} ranges from the last box that was used */
  function pick(box, ranges) {
    const order = boxes();
    const [from, to] = [ranges && anchor?.isConnected ? anchor : box, box].map((end) => order.indexOf(end)).sort((a, b) => a - b);
    anchor = box;
    tick(order.slice(from, to + 1), box.checked);
  }

  /** With Shift, the next box follows this one. @param {HTMLInputElement} box @param {KeyboardEvent} event */
  function move(box, event) {
    arrowKeys(event, boxes());
    const next = document.activeElement;
    if (!event.shiftKey || next === box || !(next instanceof HTMLInputElement)) return;
    // The arrows go round at the ends, and a range must not.
    const step = boxes().indexOf(next) - boxes().indexOf(box);
    if ((event.key === "ArrowDown" && step < 0) || (event.key === "ArrowUp" && step > 0)) return box.focus();
    anchor = box;
    next.checked = box.checked;
    pick(next, true);
  }

  return {
    element: div("selection", h("label", { class: "checkbox pick" }, all), status, widen, buttons),
    /** Makes a row's box. @param {() => Link} link as the row has it now */
    box(link) {
      /** @type {HTMLInputElement} */
      const box = h("input", {
        type: "checkbox", "aria-label": `Select ${linkLabel(link())}`, checked: matching,
        onclick: (event) => pick(box, event.shiftKey), onkeydown: (event) => move(box, event),
      });
      links.set(box, link);
      return h("label", { class: "checkbox pick" }, box);
    },
    /** Hears that rows have come or gone. @param {boolean} hasMore whether the list goes on */
    update(hasMore) {
      more = hasMore;
      show();
    },
  };
}
