// The list of sections: a column on a wide screen, and on a phone a bar that opens to show them all.
import { fill, h, icon } from "./dom.js";

/** As many as a phone's bar has room for. base.css has the same number of columns. */
const barPlaces = 5;

/** @typedef {{path: string, title: string, icon: IconName}} Section */

export function navigation() {
  const element = h("nav", { "aria-label": "Sections" });
  /** @type {HTMLButtonElement} */
  const more = h("button", { type: "button", class: "more-sections", onclick: () => expand(more.ariaExpanded !== "true") }, icon("more"), "More");

  /** @param {boolean} open */
  function expand(open) {
    more.ariaExpanded = String(open);
    element.classList.toggle("open", open);
  }

  // A link to the page that is already shown changes no address, and must close the bar too.
  addEventListener("click", (event) => more.contains(/** @type {Node} */ (event.target)) || expand(false));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || more.ariaExpanded !== "true") return;
    expand(false);
    more.focus();
  });

  return {
    element,
    /** @param {Section[]} sections @param {Section} [current] */
    show(sections, current) {
      const inBar = sections.length > barPlaces ? barPlaces - 1 : barPlaces;
      const links = sections.map((section, i) =>
        h("a", { href: `#/${section.path}`, class: i >= inBar && "further", "aria-current": section === current && "page" }, icon(section.icon), section.title));
      more.classList.toggle("current", !!current && sections.indexOf(current) >= inBar);
      expand(false);
      fill(element, links.slice(0, inBar), links.length > inBar && more, links.slice(inBar));
    },
  };
}
