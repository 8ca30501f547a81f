// The fields of a link that decides. Each takes up room only once it has been asked for.
import { div, fill, h } from "./dom.js";
import { count } from "./format.js";
import { checkbox, edited, field, input } from "./forms.js";
import { placeFields } from "./placefields.js";
import { focusIn } from "./rowlist.js";
import { ruleFields } from "./rulefields.js";
import { splitFields } from "./splitfields.js";
import { button } from "./ui.js";
import { destinationControl, urlInput } from "./utmbuilder.js";
import { readCount, refusal, timeInput } from "./values.js";

/** @typedef {{element: HTMLElement, read: () => unknown}} Editor */
/** @typedef {{name: keyof LinkEdit, title: string, hint: string, set: unknown, make: (close: () => void) => Editor, rival?: string}} Part */

/** @param {string} [at] @returns {Editor} */
function startField(at) {
  const { control, read } = timeInput("starts_at", at);
  return { element: field("Start, in your time zone", control), read };
}

/** @param {Partial<Link>} link @returns {Editor} */
function limitField({ max_clicks: limit, clicks_left: left }) {
  const control = input("max_clicks", { inputmode: "numeric", value: limit });
  const element = field("Most clicks", control, limit && left !== undefined ? `${count(left)} of ${count(limit)} left. Clicks that were made still count if you change it.` : undefined);
  return { element, read: () => readCount(control, 1e15) };
}

/** @param {boolean} [exists] @returns {Editor} */
function passwordField(exists) {
  // A browser would fill a password field with the saved API key, or offer to save this over that key.
  const control = input("password", {
    placeholder: exists && "Leave empty to keep the current one", autocorrect: "off",
    "data-1p-ignore": true, "data-bwignore": true, "data-lpignore": "true", "data-form-type": "other",
  });
  return {
    element: field("New password", control),
    read() {
      if (!control.value && !exists) throw refusal(control, "Enter a password, or choose Remove to do without one");
      return control.value || undefined;
    },
  };
}

/** @param {string} [url] @returns {Editor} */
function fallbackField(url) {
  const control = urlInput("fallback_url", url);
  return {
    element: div("field", destinationControl("Fallback address", control)),
    read() {
      if (!control.value.trim()) throw refusal(control, "Enter an address, or choose Remove to do without one");
      return control.value;
    },
  };
}

/** @param {RuleTerms} terms @param {Partial<Link>} link @param {HTMLInputElement} url @returns {Part[]} */
const partsOf = (terms, link, url) => [
  {
    name: "rules", title: "Rules", set: link.rules, hint: "A visitor follows the first rule whose conditions all hold.",
    make: (close) => ruleFields(terms, link.rules, close),
  },
  {
    name: "split", title: "Split", set: link.split, rival: "nearest", hint: "Visitors whom no rule matches are shared by weight. The link’s own destination gets none unless it is listed.",
    make: (close) => splitFields(link.split ?? [url.value, ""].map((long_url) => ({ long_url, weight: 1 })), close),
  },
  {
    name: "nearest", title: "Nearest place", set: link.nearest, rival: "split",
    hint: terms.positions ? "Visitors whom no rule matches go to the closest place, or to the link’s own destination if their position is unknown."
      : "This server cannot tell where visitors are. An admin starts it with a database of cities in --geoip, or with --latitude-header and --longitude-header.",
    make: (close) => placeFields(link.nearest, close),
  },
  { name: "starts_at", title: "Start time", set: link.starts_at, hint: "The link is closed until then.", make: () => startField(link.starts_at) },
  { name: "max_clicks", title: "Click limit", set: link.max_clicks, hint: "The link closes after this many. Bots and previews spend none.", make: () => limitField(link) },
  { name: "password", title: "Password", set: link.has_password, hint: "Visitors must enter it first. Once saved, it cannot be shown again.", make: () => passwordField(link.has_password) },
  { name: "fallback_url", title: "Fallback", set: link.fallback_url, hint: "Visitors go here before the start, after the expiry and after the last click.", make: () => fallbackField(link.fallback_url) },
];

/** @param {RuleTerms} terms @param {HTMLInputElement} url has the link's own destination @param {Partial<Link>} link */
export function decideFields(terms, url, link = {}) {
  const forward = input("forward_path", { type: "checkbox", checked: link.forward_path });
  const parts = partsOf(terms, link, url).map((part) => {
    /** It is kept once made, so that a part that was removed by mistake comes back as it was. @type {Editor | undefined} */
    let editor;
    const section = h("section", { class: "part", role: "group", "aria-label": part.title, hidden: true });
    const add = button(part.title, () => {
      toggle(true);
      focusIn(section);
    }, { icon: "plus", kind: "small" });
    add.ariaLabel = `Add ${part.title.toLowerCase()}`;

    function close() {
      toggle(false);
      add.focus();
    }

    /** @param {boolean} open */
    function toggle(open) {
      section.hidden = !open;
      fill(section, open && [
        div("part-header", div("", h("h3", {}, part.title), h("p", { class: "hint" }, part.hint)), button("Remove", close, { kind: "small", of: part.title.toLowerCase() })),
        (editor ??= part.make(close)).element,
      ]);
      for (const each of parts) each.add.hidden = parts.some(({ name, section }) => !section.hidden && (name === each.name || name === each.rival));
      edited(section);
    }
    return { ...part, section, add, toggle, read: () => (section.hidden ? null : editor?.read()) };
  });
  const element = div("stack deciding",
    div("field", checkbox("Pass the path after the code on to the destination", forward)),
    parts.map(({ section }) => section),
    div("row-actions", parts.map(({ add }) => add)));
  for (const part of parts) if (part.set) part.toggle(true);

  return {
    element,
    /** What is not there is null, and a password that stays is undefined. @returns {LinkEdit} */
    read() {
      for (const control of element.querySelectorAll("[name*='/']")) control.removeAttribute("name");
      return { ...Object.fromEntries(parts.map(({ name, read }) => [name, read()])), forward_path: forward.checked };
    },
  };
}
