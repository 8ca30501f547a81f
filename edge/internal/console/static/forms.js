import { problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { reword } from "./refusals.js";
import { button, copyButton, iconButton, newID, notice, rescueFocus, toast } from "./ui.js";

/** An input, named as the API names the field. @param {string} name @param {import("./dom.js").Attributes} attributes */
export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "none", spellcheck: "false", ...attributes });

/** @param {string} name @param {[value: string, label: string][]} options @param {string} [chosen] */
export const select = (name, options, chosen) =>
  h("select", { name }, options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

/** @param {string} label @param {Child} control @param {string} [hint] */
export const labelled = (label, control, hint) => h("label", { class: "field" }, span("label", label), control, hint && span("hint", hint));

/** A labelled control with room for its refusal. @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => div("field", labelled(label, control, hint));

/** Tells a form of a change that was not typed. @param {Element} element */
export const edited = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

/** @param {string} label @param {HTMLInputElement} box */
export const checkbox = (label, box) => h("label", { class: "checkbox" }, box, label);

/** @param {string} label @param {string} kind */
export const submitButton = (label, kind = "primary") => h("button", { class: `button ${kind}` }, label);

/** @param {string} text */
export const commaList = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);

/**
 * A form that submits once at a time. A problem is shown beside the field that it names, and
 * nothing that was typed is lost.
 * @param {string} className @param {() => Promise<unknown>} submit @param {Child[]} content
 */
export function form(className, submit, ...content) {
  const element = h("form", { class: className, novalidate: true }, content);
  let clear = () => {};
  element.addEventListener("input", () => clear());
  // Text that was typed during the wait would not be sent, and would then be thrown away.
  element.addEventListener("beforeinput", (event) => element.ariaBusy && event.preventDefault());
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    clear();
    const slow = setTimeout(() => showWaiting(element, "Waiting for the server…"), 1500);
    const error = await submit().then(() => undefined, problem);
    clearTimeout(slow);
    element.querySelector(".waiting")?.remove();
    element.ariaBusy = null;
    if (error) clear = showProblem(element, reword(error));
  });
  return element;
}

/** @param {Element} element @param {HTMLElement} message */
function addMessage(element, message) {
  element.insertBefore(message, element.querySelector(":scope > footer"));
  message.scrollIntoView({ block: "nearest" });
}

/** @param {Element} element @param {string} text */
function showWaiting(element, text) {
  if (!element.querySelector(".waiting")) addMessage(element, h("p", { class: "waiting hint", role: "status" }, text));
}

/** The control for a place such as rules/2/if/country/0, or else for the nearest place above it. @param {HTMLFormElement} element @param {string} place @returns {HTMLElement | undefined} */
export function controlAt(element, place) {
  if (!place) return;
  const controls = /** @type {const} */ (["button", "select", "textarea", "input"]).flatMap((tag) => [...element.querySelectorAll(tag)]);
  return controls.findLast(({ name, hidden }) => name === place && !hidden) ?? controlAt(element, place.replace(/\/?[^/]*$/, ""));
}

/** Returns the way to take the message away. @param {HTMLFormElement} element @param {import("./api.js").Problem} error */
function showProblem(element, error) {
  if (!element.isConnected) {
    // The visitor has gone elsewhere, and must still hear of it. The sign-in page speaks for a key that has stopped working.
    if (element.ariaLabel && error.status !== 401) toast(`“${element.ariaLabel}” ${error.unsure ? "got no clear answer" : "failed"}. ${error.message}`, "alert");
    return () => {};
  }
  const control = controlAt(element, error.field);
  const mends = error.mends.length > 0 && div("mends", error.mends.map(({ label, run, leaves }) => button(label, () => {
    run();
    if (!leaves) element.requestSubmit();
  }, { kind: "small" })));
  const message = control ? h("div", { class: "error", role: "alert", id: newID() }, error.message, mends) : notice(error.message, "bad", mends);
  if (control) {
    control.closest("div.field")?.append(message);
    control.closest("details")?.setAttribute("open", "");
    control.ariaInvalid = "true";
    control.setAttribute("aria-describedby", message.id);
    message.parentElement?.scrollIntoView({ block: "nearest" });
  } else {
    message.tabIndex = -1;
    addMessage(element, message);
  }
  (control ?? message).focus({ preventScroll: true });
  return () => {
    if (message.contains(document.activeElement)) (control ?? /** @type {HTMLElement} */ (element.querySelector("button:not([type])"))).focus({ preventScroll: true });
    message.remove();
    control?.removeAttribute("aria-invalid");
    control?.removeAttribute("aria-describedby");
  };
}

/**
 * Opens a modal dialog, which is gone once closed. It stays while its form waits for an answer,
 * since closing it would look like calling the request back.
 * @param {string} title @param {(close: () => void) => Child} content
 */
export function dialog(title, content) {
  const heading = h("h2", { id: newID() }, title);
  const element = h("dialog", { "aria-labelledby": heading.id });

  /** @param {Event} [attempt] to close it */
  function stays(attempt) {
    const busy = element.querySelector("form[aria-busy]");
    if (!busy) return false;
    attempt?.preventDefault();
    busy.querySelector(".waiting")?.remove();
    showWaiting(busy, "This has been sent, so it is too late to cancel. Waiting for the server…");
    return true;
  }
  const close = () => void (stays() || element.close());
  element.addEventListener("cancel", stays);
  // A browser lets only the first Escape be refused as a cancel.
  element.addEventListener("keydown", (event) => event.key === "Escape" && stays(event));
  element.addEventListener("close", () => {
    element.remove();
    rescueFocus();
  });
  // The close button comes last, so that the focus starts on the content.
  fill(element, heading, content(close), div("dialog-close", iconButton("Close", "close", close)));
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * A dialog that closes once submit has succeeded, unless it stays for another that submit opens.
 * @param {{title: string, action: string, danger?: boolean, stays?: boolean, submit: () => Promise<unknown>}} what @param {Child[]} content
 * @returns {HTMLDialogElement}
 */
export function formDialog({ title, action, danger, stays, submit }, ...content) {
  const element = dialog(title, (close) => {
    const body = form("stack", () => submit().then(() => stays || element.close()), content,
      h("footer", {}, button("Cancel", close), submitButton(action, danger ? "danger" : "primary")));
    body.ariaLabel = title.replace(/\?$/, "");
    return body;
  });
  return element;
}

/** Asks before something that cannot be undone. The focus starts on Cancel. @param {string} title @param {string} text @param {string} action @param {() => Promise<unknown>} submit */
export const confirm = (title, text, action, submit) => formDialog({ title, action, danger: true, submit }, h("p", { class: "prose" }, text));

/** Shows a secret that cannot be had again. @param {string} title @param {string} copyLabel @param {string} secret @param {string} warning @param {Child} [more] */
export const secretDialog = (title, copyLabel, secret, warning, more) => dialog(title, (close) => div("stack",
  div("secret", h("code", {}, secret), copyButton(copyLabel, secret)), notice(warning), more,
  h("footer", {}, button("Done", close, { kind: "primary" }))));
