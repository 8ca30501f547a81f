// Making a link, and editing one.
import { api, linkPath, Problem } from "./api.js";
import { div, fill, h, icon, span } from "./dom.js";
import { bare } from "./format.js";
import { checkbox, commaList, field, form, formDialog, input, select, submitButton } from "./forms.js";
import { toast } from "./ui.js";

/** @param {Link} [link] */
function expiryField(link) {
  const at = link?.expires_at;
  const choice = select("expiry", [
    ["", "Never"], ["1", "In an hour"], ["24", "In a day"], ["168", "In 7 days"], ["720", "In 30 days"], ["at", "At a set time"],
  ], at ? "at" : "");
  const local = at ? new Date(Date.parse(at) - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
  const time = input("expires_at", { type: "datetime-local", value: local, max: "9999-12-31T23:59", "aria-label": "Expiry, in your time zone" });
  const show = () => (time.hidden = choice.value !== "at");
  choice.addEventListener("change", show);
  show();
  return {
    element: field("Expires", div("expiry", choice, time)),
    show,
    read() {
      if (choice.value !== "at") return choice.value ? new Date(Date.now() + Number(choice.value) * 3600_000).toISOString() : null;
      if (!time.value) throw new Problem(400, "Choose a date and a time", "expires_at");
      // The field drops seconds, so an untouched one must not count as an edit.
      return time.value === local ? at : new Date(time.value).toISOString();
    },
  };
}

/** @param {Link} [link] */
function optionFields(link) {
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

/** @param {Me} me @param {(link: Link) => void} created @param {HTMLElement} result is emptied by the next try */
export function shortenForm(me, created, result) {
  const url = input("long_url", { inputmode: "url", placeholder: "Paste a long URL", "aria-label": "Destination URL", autofocus: true });
  const alias = input("custom_alias", { placeholder: "optional", "aria-label": "Alias" });
  const strategy = select("strategy", [
    ["", "Shortest"], ["random", "Hard to guess"], ["hash", "The same for the same URL"], ["snowflake", "Ordered by time"],
  ]);
  const expiry = expiryField();
  const options = optionFields();

  async function submit() {
    fill(result);
    if (!url.value.trim()) throw new Problem(400, "Paste the address that the short link should lead to", "long_url");
    const code = alias.value.trim() ? { custom_alias: alias.value.trim() } : { strategy: strategy.value || undefined };
    const link = await api("POST", "urls", { body: { long_url: url.value, expires_at: expiry.read(), ...code, ...options.read() } });
    element.reset();
    expiry.show();
    created(link);
  }

  const element = form("card shorten", submit,
    div("field", div("shorten-url", div("with-icon", icon("link"), url), submitButton("Shorten"))),
    div("pair", field("Alias", div("prefixed", span("clip", `${bare(me.base_url)}/`), alias)), expiry.element),
    h("details", {},
      h("summary", {}, "More options", icon("chevron")),
      div("pair", options.title, options.tags, options.status, field("Kind of generated code", strategy)),
      options.forward));
  return element;
}

/** Sends only what changed, and only if nobody else has changed the link. @param {Link} link @param {(link: Link) => void} changed */
export function editLink(link, changed) {
  const url = input("long_url", { inputmode: "url", value: link.long_url });
  const expiry = expiryField(link);
  const options = optionFields(link);

  async function submit() {
    const values = Object.entries({ long_url: url.value, expires_at: expiry.read(), ...options.read() });
    const edits = values.filter(([name, value]) => value !== link[/** @type {keyof Link} */ (name)]);
    if (!edits.length) return;
    changed(await api("PATCH", linkPath(link.code), { body: Object.fromEntries(edits), version: link.version }));
    toast("Link saved");
  }

  formDialog({ title: `Edit /${link.code}`, action: "Save", submit },
    field("Destination", url, link.long_url ? "" : "This link has expired. To revive it, give its destination again and a new expiry."),
    options.title, div("pair", options.tags, options.status), expiry.element, options.forward);
}
