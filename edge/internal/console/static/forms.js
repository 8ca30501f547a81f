import { problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { button, iconButton, newID, notice } from "./ui.js";

/** An input, named as the API names the field. @param {string} name @param {import("./dom.js").Attributes} attributes */
export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "none", spellcheck: "false", ...attributes });

/** @param {string} name @param {[value: string, label: string][]} options @param {string} [chosen] */
export const select = (name, options, chosen) =>
  h("select", { name }, options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

/** @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => h("label", { class: "field" }, span("label", label), control, hint && span("hint", hint));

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
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    clear();
    try {
      await submit();
    } catch (error) {
      clear = showProblem(element, problem(error));
    }
    element.ariaBusy = null;
  });
  return element;
}

/** Returns the way to take the message away. @param {HTMLFormElement} element @param {import("./api.js").Problem} error */
function showProblem(element, error) {
  const control = [...element.querySelectorAll("input")].findLast((candidate) => candidate.name === error.field && !candidate.hidden);
  if (!control) {
    const message = notice(error.message, "bad");
    element.insertBefore(message, element.querySelector(":scope > footer"));
    return () => message.remove();
  }
  const message = h("span", { class: "error", role: "alert", id: newID() }, error.message);
  control.closest(".field")?.append(message);
  control.closest("details")?.setAttribute("open", "");
  control.ariaInvalid = "true";
  control.setAttribute("aria-describedby", message.id);
  control.focus();
  return () => {
    message.remove();
    control.ariaInvalid = null;
  };
}

/** Opens a modal dialog, which is gone once closed. @param {string} title @param {(close: () => void) => Child} content */
export function dialog(title, content) {
  const heading = h("h2", { id: newID() }, title);
  const element = h("dialog", { "aria-labelledby": heading.id });
  element.addEventListener("close", () => element.remove());
  const close = () => element.close();
  // The close button comes last, so that the focus starts on the content.
  fill(element, heading, content(close), div("dialog-close", iconButton("Close", "close", close)));
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * A dialog that closes once submit has succeeded.
 * @param {{title: string, action: string, danger?: boolean, submit: () => Promise<unknown>}} what @param {Child[]} content
 */
export function formDialog({ title, action, danger, submit }, ...content) {
  return dialog(title, (close) =>
    form("stack", () => submit().then(close), content,
      h("footer", {}, button("Cancel", close), submitButton(action, danger ? "danger" : "primary"))));
}

/** Asks before something that cannot be undone. The focus starts on Cancel. @param {string} title @param {string} text @param {string} action @param {() => Promise<unknown>} submit */
export const confirm = (title, text, action, submit) => formDialog({ title, action, danger: true, submit }, h("p", { class: "prose" }, text));
