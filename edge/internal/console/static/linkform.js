// The fields of a link, which making one and editing one share.
import { Problem } from "./api.js";
import { div } from "./dom.js";
import { checkbox, commaList, controlAt, field, input, select } from "./forms.js";
import { likelyAddress } from "./refusals.js";
import { timeInput } from "./values.js";

/** @param {Link} [link] */
export function expiryField(link) {
  const at = link?.expires_at;
  const choice = select("expiry", [
    ["", "Never"], ["1", "In an hour"], ["24", "In a day"], ["168", "In 7 days"], ["720", "In 30 days"], ["at", "At a set time"],
  ], at ? "at" : "");
  const { control: time, read: readTime } = timeInput("expires_at", at, "Expiry, in your time zone");
  const show = () => (time.hidden = choice.value !== "at");
  choice.addEventListener("change", show);
  show();
  /** @param {string} value */
  function choose(value) {
    choice.value = value;
    choice.focus();
    show();
  }
  return {
    element: field("Expires", div("expiry", choice, time)),
    show,
    typed: () => [choice.value, time.value],
    /** @type {Mend[]} */
    mends: [{ label: "Expire in 7 days", run: () => choose("168") }, { label: "Never expire", run: () => choose("") }],
    read() {
      if (choice.value !== "at") return choice.value ? new Date(Date.now() + Number(choice.value) * 3600_000).toISOString() : null;
      return readTime();
    },
  };
}

/** @param {Link} [link] */
export function optionFields(link) {
  const title = input("title", { value: link?.title, placeholder: "Optional", autocapitalize: "sentences" });
  const tags = input("tags", { value: link?.tags.join(", "), placeholder: "Separated by commas" });
  const status = select("redirect_status", [
    ["302", "302 Found"], ["301", "301 Moved permanently"], ["307", "307 Temporary redirect"], ["308", "308 Permanent redirect"],
  ], String(link?.redirect_status));
  const forward = input("forward_query", { type: "checkbox", checked: link?.forward_query });
  // A field cannot hold a title's line breaks or a tag's commas, so an untouched one changes nothing.
  const shown = { title: title.value, tags: tags.value };
  return {
    title: field("Title", title),
    tags: field("Tags", tags),
    status: field("Redirect status", status),
    forward: checkbox("Pass the visitor’s query string on to the destination", forward),
    read: () => ({
      title: link && title.value === shown.title ? link.title : title.value,
      tags: link && tags.value === shown.tags ? link.tags : commaList(tags.value),
      redirect_status: Number(status.value),
      forward_query: forward.checked,
    }),
  };
}

/** Offers to put another text in a field. @param {HTMLInputElement} control @param {string} text @returns {Mend} */
export const useText = (control, text) => ({ label: `Use ${text.replace(/^(.{80}).+/su, "$1…")}`, run: () => (control.value = text) });

/** Adds the ways to mend a refused destination or expiry. @param {Problem} error @param {HTMLInputElement} url @param {Mend[]} expiryMends */
export function withMends(error, url, expiryMends) {
  const { status, detail, field: name } = error;
  if (name === "expires_at") return new Problem(status, detail, name, expiryMends);
  const control = url.form && name.endsWith("_url") && controlAt(url.form, name);
  const likely = control instanceof HTMLInputElement && likelyAddress(control.value);
  return likely ? new Problem(status, "A web address must start with https:// or http://", name, [useText(control, likely)]) : error;
}
