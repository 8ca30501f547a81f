// The dialog that edits a link.
import { Problem, problem } from "./api.js";
import { decideFields } from "./decidefields.js";
import { div, h, icon } from "./dom.js";
import { dateTime } from "./format.js";
import { formDialog } from "./forms.js";
import { beforeExpiry, changeLink, readLink } from "./linkapi.js";
import { expiryField, optionFields, withMends } from "./linkform.js";
import { linkKey, linkLabel } from "./linkid.js";
import { decides, hasExpired } from "./rulewords.js";
import { notice, toast } from "./ui.js";
import { destinationControl, urlInput } from "./utmbuilder.js";

/** @type {Partial<Record<keyof LinkEdit, string>>} */
const fieldNames = {
  long_url: "destination", expires_at: "expiry", title: "title", tags: "tags", redirect_status: "redirect status", forward_query: "query option", disabled: "status",
  rules: "rules", split: "split", nearest: "places", starts_at: "start", max_clicks: "click limit", fallback_url: "fallback", forward_path: "path option", has_password: "password",
};

/** @param {unknown} time */
const instant = (time) => (typeof time === "string" ? Date.parse(time) : null);

/** Is the same for two values that differ only in the order of their members, or the spelling of a rule's times. @param {unknown} value */
const meaning = (value) => JSON.stringify(value || null, (name, part) => {
  if (!part || typeof part !== "object" || Array.isArray(part)) return part;
  const members = name === "if" ? { ...part, from: instant(part.from), until: instant(part.until) } : part;
  return Object.fromEntries(Object.entries(members).sort());
});

/** @param {LinkEdit} values @param {Link} link @returns {(keyof LinkEdit)[]} */
const differences = (values, link) => /** @type {(keyof LinkEdit)[]} */ (Object.keys(fieldNames).concat("password")).filter((name) => {
  if (values[name] === undefined) return false;
  // A password cannot be read back, so a new one always differs.
  if (name === "password") return Boolean(values.password || link.has_password);
  const of = name.endsWith("_at") ? instant : meaning;
  return of(values[name]) !== of(link[name]);
});

/** What an expiry erases along with the destination. @param {Link} [link] */
const choicesOf = (link) => ({ rules: link?.rules, split: link?.split, nearest: link?.nearest });

/** @param {Link} link */
export const expiredOn = (link) => `This link expired${link.expires_at ? ` on ${dateTime(link.expires_at)}` : ""}`;

/** Sends only what changed, and only if nobody else has changed the link. @param {Link} link @param {RuleTerms} [terms] */
export function editLink(link, terms) {
  const expired = hasExpired(link);
  const live = link.long_url ? link : beforeExpiry.get(linkKey(link));
  const url = urlInput("long_url", live?.long_url);
  const expiry = expiryField(link);
  const options = optionFields(link);
  const first = { ...link, ...choicesOf(live) };
  const deciding = terms && decideFields(terms, url, first);
  /** The version that is being changed. */
  let base = link;
  const lastChoices = () => choicesOf(base.long_url ? base : live);

  async function submit() {
    const values = { long_url: url.value, expires_at: expiry.read(), ...options.read(), ...deciding?.read() };
    const edits = Object.fromEntries(differences(values, link).map((name) => [name, values[name]]));
    if (!Object.keys(edits).length) return;
    // If the link expires before this arrives, it comes back with only the destinations that are sent.
    const mayRevive = "long_url" in edits && "expires_at" in edits && Date.parse(base.expires_at ?? "") < Date.now() + 600_000;
    await save(mayRevive ? { ...lastChoices(), ...edits } : edits);
    toast("Link saved");
  }

  /** @param {LinkEdit} edits @returns {Promise<void>} */
  async function save(edits) {
    const error = await changeLink(link, edits, base.version).then(() => undefined, problem);
    if (!error) return;
    if (error.status === 412) return overtaken(edits);
    if (error.status !== 409 || !error.field || /in a loop/.test(error.detail)) throw withMends(error, url, expiry.mends);
    if (error.field === "expires_at") throw new Problem(409, `${expiredOn(link)}. To bring it back, choose a later time`, "expires_at", expiry.mends);
    // It has expired since it was read, so its destinations are still here.
    if (url.value.trim() && !edits.long_url) return save({ ...lastChoices(), ...edits, long_url: url.value });
    throw new Problem(409, "Enter the destination again. It was erased when the link expired", "long_url");
  }

  /** The other change may be this dialog's own, from a try whose answer was lost. @param {LinkEdit} edits */
  async function overtaken(edits) {
    const latest = await readLink(link);
    if (!latest) throw new Problem(404, "This link has been deleted meanwhile");
    if (!differences(edits, latest).length) return;
    const what = new Intl.ListFormat("en").format([...new Set([...differences(latest, link), ...differences(link, latest)])].flatMap((name) => fieldNames[name] ?? []));
    throw new Problem(412, `Someone else has changed this link${what && `’s ${what}`} since you opened it, so nothing was saved`, "", [
      { label: "Save my changes anyway", run: () => (base = latest) },
      { label: "Start again from theirs", leaves: true, run: () => { element.close(); editLink(latest, terms); } },
    ]);
  }

  const element = formDialog({ title: `Edit ${linkLabel(link)}`, action: "Save", submit },
    expired && notice(`${expiredOn(link)}. To bring it back, ${url.value ? "choose" : "enter its destination again and choose"} a later expiry.${terms && !live ? " Any rules, split or places were erased too." : ""}`),
    div("field", destinationControl("Destination", url)), expiry.element, options.title, div("pair", options.tags, options.status), options.forward,
    deciding && (decides(first) ? deciding.element : h("details", {}, h("summary", {}, "Rules, limits and password", icon("chevron")), deciding.element)));
}
