// The dialog that edits a link.
import { Problem, problem } from "./api.js";
import { div } from "./dom.js";
import { dateTime } from "./format.js";
import { field, formDialog, input } from "./forms.js";
import { changeLink, lastDestinations, readLink } from "./linkapi.js";
import { expiryField, optionFields, withMends } from "./linkform.js";
import { linkKey, linkLabel } from "./linkid.js";
import { notice, toast } from "./ui.js";

/** @type {Partial<Record<keyof Link, string>>} */
const fieldNames = { long_url: "destination", expires_at: "expiry", title: "title", tags: "tags", redirect_status: "redirect status", forward_query: "query option", disabled: "status" };

/** @param {Partial<Link>} values @param {Link} link @returns {(keyof Link)[]} */
function differences(values, link) {
  /** @param {keyof Link} name @param {Partial<Link>} of */
  const text = (name, of) => JSON.stringify(name === "expires_at" && of.expires_at ? new Date(of.expires_at) : of[name]);
  return /** @type {(keyof Link)[]} */ (Object.keys(values)).filter((name) => name in fieldNames && text(name, values) !== text(name, link));
}

/** @param {Link} link */
export const expiredOn = (link) => `This link expired${link.expires_at ? ` on ${dateTime(link.expires_at)}` : ""}`;

/** Sends only what changed, and only if nobody else has changed the link. @param {Link} link */
export function editLink(link) {
  const expired = !link.long_url;
  const url = input("long_url", { inputmode: "url", value: link.long_url || lastDestinations.get(linkKey(link)) });
  const expiry = expiryField(link);
  const options = optionFields(link);
  let version = link.version;

  async function submit() {
    const values = { long_url: url.value, expires_at: expiry.read(), ...options.read() };
    const edits = Object.fromEntries(Object.entries(values).filter(([name]) => differences(values, link).some((differs) => differs === name)));
    if (!Object.keys(edits).length) return;
    await save(edits);
    toast("Link saved");
  }

  /** @param {Partial<Link>} edits @returns {Promise<void>} */
  async function save(edits) {
    const error = await changeLink(link, edits, version).then(() => undefined, problem);
    if (!error) return;
    if (error.status === 412) return overtaken(edits);
    if (error.status !== 409 || !error.field || /in a loop/.test(error.detail)) throw withMends(error, url, expiry.mends);
    if (error.field === "expires_at") throw new Problem(409, `${expiredOn(link)}. To bring it back, choose a later time`, "expires_at", expiry.mends);
    // It has expired since it was read, so its destination is still here.
    if (url.value.trim() && !edits.long_url) return save({ ...edits, long_url: url.value });
    throw new Problem(409, "Enter the destination again. It was erased when the link expired", "long_url");
  }

  /** The other change may be this dialog's own, from a try whose answer was lost. @param {Partial<Link>} edits */
  async function overtaken(edits) {
    const latest = await readLink(link);
    if (!latest) throw new Problem(404, "This link has been deleted meanwhile");
    if (!differences(edits, latest).length) return;
    const what = new Intl.ListFormat("en").format(differences(latest, link).flatMap((name) => fieldNames[name] ?? []));
    throw new Problem(412, `Someone else has changed this link${what && `’s ${what}`} since you opened it, so nothing was saved`, "", [
      { label: "Save my changes anyway", run: () => (version = latest.version) },
      { label: "Start again from theirs", leaves: true, run: () => { element.close(); editLink(latest); } },
    ]);
  }

  const element = formDialog({ title: `Edit ${linkLabel(link)}`, action: "Save", submit },
    expired && notice(`${expiredOn(link)}. To bring it back, ${url.value ? "choose" : "enter its destination again and choose"} a later expiry.`),
    field("Destination", url), expiry.element, options.title, div("pair", options.tags, options.status), options.forward);
}
