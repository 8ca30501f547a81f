// What the parts of the ring page share.
import { div, fill, h, icon, span } from "./dom.js";
import { count } from "./format.js";
import { nodeHue } from "./ringdrawing.js";
import { badge } from "./ui.js";

// In seconds. A node syncs five times in each.
export const outageLag = 3;

/** @type {[string, string][]} */
export const weights = Array.from({ length: 16 }, (_, i) => [String(i + 1), `Weight ${i + 1}`]);

/** Host names differ anywhere, so a long one wraps and is never cut. @param {string} name */
export const nodeName = (name) => span("node-name", h("i", { "--hue": nodeHue(name) }), h("bdi", { class: "name" }, name));

/** A member that gives no answer is not taken at its last word. @param {RingMember} member */
export const isActive = ({ state, report }) => state === "active" && report !== null;

/** @param {RingMember} member @returns {"in" | "out" | undefined} */
export function flow({ state, weight, slots, next_weight: next = weight }) {
  if (state === "joining" || next > weight) return "in";
  return (state === "leaving" && slots > 0) || next < weight ? "out" : undefined;
}

/** @param {number} seconds */
export const journalLag = (seconds) => (seconds < 1 ? `${count(1000 * seconds)} ms` : badge(`${count(seconds)} s`, "bad"));

/** The address of another node's ring page. That node gave the URL, so only a web address counts. @param {string} [url] */
export const ringPageAt = (url) => (url?.match(/^https?:\/\//) ? `${url}/console/#/ring` : undefined);

/** @param {RingHandover} handover */
export const handedOver = ({ links, total }) => (total ? `${count(links)} of ${count(total)} links handed over` : "no cached links handed over");

/** Ends a sentence about a change that is over. @param {RingMember} member */
export const withCount = ({ last_handover: last }) => (last ? `, with ${handedOver(last)}.` : ".");

/** A notice of several paragraphs. @param {"good" | "warn" | "bad"} tone @param {Child[]} content */
export const bulletin = (tone, ...content) =>
  h("div", { class: `notice ${tone}`, role: tone === "good" ? "status" : "alert" }, icon(tone === "good" ? "check" : "alert"), div("bulletin", content));

/**
 * Fills an element only if it would then be different. Otherwise each poll would restart animations,
 * drop a selection of text, and make a screen reader repeat itself.
 * @param {Element} element @param {Child[]} children
 */
export function update(element, ...children) {
  const [was, next] = [element, div("", children)].map((parent) => [...parent.childNodes]);
  if (was.length !== next.length || next.some((node, i) => !node.isEqualNode(was[i]))) fill(element, next);
}

/**
 * Makes a change that may move or remove the control that has the focus.
 * @param {Element} within @param {HTMLElement} heir takes the focus if that control is gone @param {() => void} change
 */
export function keepingFocus(within, heir, change) {
  const focused = within.contains(document.activeElement) && /** @type {HTMLElement} */ (document.activeElement);
  change();
  if (focused && focused !== document.activeElement) (focused.isConnected ? focused : heir).focus({ preventScroll: true });
}
