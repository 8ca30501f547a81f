// Pages are built from nodes, never from markup, so that whatever people typed stays text.
import { icons } from "./icons.js";

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Makes an element. A function is a listener, and a name starting with -- is a CSS property.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, children);
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : []);

/** Replaces an element's children. @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children));
}

/**
 * Replaces an element's children. The focus stays on its control, or goes to the one in the same
 * place, or else to the element.
 * @param {HTMLElement} element @param {Child[]} children
 */
export function refill(element, ...children) {
  const controls = () => /** @type {HTMLElement[]} */ ([...element.querySelectorAll("a, button, input, select, [tabindex]")]);
  const before = controls();
  const focused = before.findIndex((control) => control === document.activeElement);
  fill(element, children);
  if (focused < 0) return;
  const next = (before[focused].isConnected ? before[focused] : controls()[focused]) ?? element;
  if (next === element) element.tabIndex = -1;
  next.focus({ preventScroll: true });
}

/** @param {IconName} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

/** @param {string} className @param {Child[]} children */
export const div = (className, ...children) => h("div", { class: className }, children);

/** @param {string} className @param {Child[]} children */
export const span = (className, ...children) => h("span", { class: className }, children);
