// The parts that every page is made of.
import { Problem, problem } from "./api.js";
import { div, fill, h, icon, refill, span } from "./dom.js";

let lastID = 0;
export const newID = () => `id${++lastID}`;

/** @param {string} label @param {() => unknown} onclick @param {{icon?: IconName, kind?: string, of?: string}} look `of` tells a screen reader which row is meant */
export const button = (label, onclick, look = {}) =>
  h("button", { type: "button", class: `button ${look.kind ?? ""}`, "aria-label": look.of && `${label} ${look.of}`, onclick }, look.icon && icon(look.icon), label);

/** @param {string} label @param {IconName} name @param {(event: Event) => unknown} [onclick] */
export const iconButton = (label, name, onclick) =>
  h("button", { type: "button", class: "icon-button", "aria-label": label, title: label, onclick }, icon(name));

/** @param {string} label @param {string} [tone] */
export const badge = (label, tone = "") => span(`badge ${tone}`, label);

/** @param {string} title @param {string} subtitle @param {Child[]} actions */
export const pageHeader = (title, subtitle, ...actions) =>
  h("header", { class: "page-header" }, div("", h("h1", {}, title), h("p", {}, subtitle)), div("actions", actions));

/** @param {Child} title @param {Child[]} content */
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", { class: "card-title" }, title), content);

/** @param {string} label @param {string} value */
export const figure = (label, value) => div("figure", h("dt", {}, label), h("dd", {}, value));

/** An entry of a dl, or nothing if it has no value. @param {string} name @param {Child} value */
export const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));

/** @param {string} text @param {string} tone @param {Child} [actions] */
export const notice = (text, tone = "warn", actions) => h("div", { class: `notice ${tone}`, role: "alert" }, icon("alert"), div("", text, actions));

/** Stands where content would be, and says what to do next. @param {IconName} name @param {string} title @param {string} text @param {Child} [action] */
export const blank = (name, title, text, action) => div("blank", span("blank-icon", icon(name)), h("h2", {}, title), h("p", {}, text), action);

/** @param {unknown} error @param {() => unknown} retry */
export const failure = (error, retry) =>
  h("div", { role: "alert" }, blank("alert", "This could not be loaded", problem(error).message, button("Try again", retry)));

export function skeleton() {
  const element = h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, [0, 1, 2].map(() => h("div", {}, h("i"), h("i"), h("i"))));
  setTimeout(() => element.prepend(h("p", { class: "hint" }, "The server is taking longer than usual…")), 3000);
  return element;
}

/**
 * Returns a function that fills a region with what make gives, or with its failure. Earlier content
 * stays, dimmed, until then, and a slow answer never replaces a later one. After a failure that may
 * pass, it tries again by itself.
 * @param {HTMLElement} region @param {(signal: AbortSignal) => Promise<Child>} make its signal ends when its content is outdated
 * @param {AbortSignal} [page]
 */
export function loader(region, make, page) {
  let latest = new AbortController();

  /** @param {string} [shown] the failure on the screen, which a screen reader should not repeat */
  async function attempt(shown) {
    latest.abort();
    latest = new AbortController();
    const signal = AbortSignal.any([latest.signal, page ?? []].flat());
    const content = await make(signal).catch((error) => {
      const { message, retryAfter } = problem(error);
      if (retryAfter) setTimeout(() => signal.aborted || (region.isConnected && attempt(message)), 1000 * retryAfter);
      if (message === shown) return undefined;
      return [failure(error, load), retryAfter > 0 && h("p", { class: "hint retrying" }, "This page keeps trying by itself.")];
    });
    if (signal.aborted) return;
    region.ariaBusy = null;
    if (content) refill(region, content);
  }

  function load() {
    if (!region.hasChildNodes()) fill(region, skeleton());
    region.ariaBusy = "true";
    return attempt();
  }
  return load;
}

/**
 * Runs refresh every few seconds while the page is in view, and less often if the server is slow or asks for that.
 * @param {AbortSignal} signal @param {() => Promise<unknown>} refresh @param {(error?: Problem) => void} [report] hears how each run went
 */
export async function keepFresh(signal, refresh, report) {
  /** @type {Problem | undefined} */
  let error;
  for (let pause = 0; ;) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(4000, pause)));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
    if (signal.aborted) return;
    const began = performance.now();
    const slow = setTimeout(() => error || report?.(new Problem(0, "The server is slow to answer")), 4000);
    error = await refresh().then(() => undefined, problem);
    clearTimeout(slow);
    pause = error ? 1000 * error.retryAfter : Math.min(20_000, 2 * (performance.now() - began));
    report?.(error);
  }
}

/** Runs action once the typing has paused. @param {() => unknown} action */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  };
}

/** Makes / the key for a page's search. @param {HTMLElement} control @param {AbortSignal} signal */
export function slashFocuses(control, signal) {
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || /** @type {Element} */ (event.target).closest("input:not([type=checkbox]), select, dialog")) return;
    event.preventDefault();
    control.focus();
  }, { signal });
}

/** Good news goes by itself. Anything else stays until it is dismissed or replaced. @param {string} text @param {IconName} name */
export function toast(text, name = "check") {
  const element = div(`toast ${name}`, icon(name), span("", text), name === "alert" && iconButton("Dismiss", "close", () => {
    element.remove();
    rescueFocus();
  }));
  document.getElementById("toasts")?.replaceChildren(element);
  if (name === "check") setTimeout(() => element.remove(), 3000);
}

/** Keeps the keyboard in the page when the control that had the focus is gone. */
export function rescueFocus() {
  if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
}

/** @param {string} text */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP has no clipboard API.
    document.addEventListener("copy", (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    }, { once: true });
    if (!document.execCommand("copy")) return toast("The browser would not copy. Select the text and copy it yourself.", "alert");
  }
  toast("Copied");
}

/** A button that copies, and shows for a moment that it did. @param {string} label @param {string} text */
export function copyButton(label, text) {
  const element = iconButton(label, "copy", async () => {
    await copy(text);
    fill(element, icon("check"));
    setTimeout(() => fill(element, icon("copy")), 1500);
  });
  return element;
}

/** Moves the focus through a column of controls. @param {KeyboardEvent} event @param {HTMLElement[]} all */
export function arrowKeys(event, all) {
  const at = all.findIndex((item) => item === event.target);
  const next = { ArrowDown: (at + 1) % all.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  all.at(next)?.focus();
}

/** @typedef {{label: string, icon: IconName, run: () => unknown, danger?: boolean}} MenuItem */

/** A button that opens a menu. Items is asked each time. @param {string} label @param {() => MenuItem[]} items */
export function menu(label, items) {
  const opener = iconButton(label, "more");
  const list = h("div", { class: "menu", role: "menu", popover: "auto" });
  opener.popoverTargetElement = list;
  opener.ariaHasPopup = "menu";
  list.addEventListener("beforetoggle", (event) => {
    if (event.newState !== "open") return;
    fill(list, items().map((item, i) => h("button", {
      type: "button", role: "menuitem", class: item.danger && "danger", autofocus: i === 0,
      onclick: () => {
        list.hidePopover();
        opener.focus();
        item.run();
      },
    }, icon(item.icon), item.label)));
    const box = opener.getBoundingClientRect();
    const fitsBelow = innerHeight - box.bottom > 44 * list.children.length + 80;
    const right = `${document.documentElement.clientWidth - box.right}px`;
    list.style.inset = fitsBelow ? `${box.bottom + 4}px ${right} auto auto` : `auto ${right} ${innerHeight - box.top + 4}px auto`;
    addEventListener("scroll", () => list.isConnected && list.togglePopover(false), { once: true });
  });
  list.addEventListener("keydown", (event) => {
    if (event.key === "Tab") list.hidePopover();
    arrowKeys(event, [...list.querySelectorAll("button")]);
  });
  return [opener, list];
}

/**
 * The footer of a list that has pages. It hides itself after the last.
 * @param {string} things @param {string} cursor of the second page
 * @param {(cursor: string) => Promise<{first?: HTMLElement, cursor: string}>} add shows a page, whose first row then gets the focus @param {AbortSignal} signal
 */
export function moreButton(things, cursor, add, signal) {
  const more = button("Show more", async () => {
    if (more.ariaBusy) return;
    more.ariaBusy = "true";
    await add(cursor).then((page) => {
      cursor = page.cursor;
      footer.hidden = !cursor;
      page.first?.focus({ preventScroll: true });
    }, (error) => signal.aborted || toast(`No more ${things} could be loaded. ${problem(error).message}`, "alert"));
    more.ariaBusy = null;
  });
  const footer = h("div", { class: "more", hidden: !cursor }, more);
  return footer;
}

/** @param {string[]} headings @param {HTMLElement} body */
export const table = (headings, body) =>
  h("table", {}, h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text || span("unseen", "Actions"))))), body);

/** A cell that carries its heading, for narrow screens. @param {string} heading @param {Child[]} content */
export const cell = (heading, ...content) => h("td", { "data-heading": heading || undefined }, content);
