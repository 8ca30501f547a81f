// Why a link is blocked, wherever it is shown.
import { isAdmin } from "./access.js";
import { api, queryText } from "./api.js";
import { div, h } from "./dom.js";
import { bare } from "./format.js";
import { field, formDialog, input } from "./forms.js";
import { readLink } from "./linkapi.js";
import { badge, button, notice, toast } from "./ui.js";

/** Google's rules ask that a verdict be hedged, link to a page about its threat, and credit Google. @type {Record<string, [suspicion: string, more: string]>} */
const threats = {
  MALWARE: ["malware", "https://developers.google.com/search/docs/monitor-debug/security/malware"],
  POTENTIALLY_HARMFUL_APPLICATION: ["a harmful app", "https://developers.google.com/search/docs/monitor-debug/security/malware"],
  SOCIAL_ENGINEERING: ["phishing", "https://www.antiphishing.org/"],
  UNWANTED_SOFTWARE: ["unwanted software", "https://www.google.com/about/unwanted-software-policy.html"],
};

const list = new Intl.ListFormat("en");

/** @param {Blocked} why */
export const blockedInWords = (why) => (why.host
  ? `${bare(why.url)} is blocked, as ${why.host} is on the blocklist.`
  : `${bare(why.url)} may be unsafe: it is suspected of ${list.format((why.threats ?? []).map((name) => threats[name]?.[0] ?? "a threat"))}.`);

/** @param {string} label @param {string} href */
const outside = (label, href) => h("a", { class: "button small", href, target: "_blank", rel: "noopener noreferrer" }, label);

/** @param {Blocked} why */
export const advisory = ({ threats: names }) => names && [
  names[0] in threats && outside("About this threat", threats[names[0]][1]),
  outside("Advisory provided by Google", "https://developers.google.com/safe-browsing/v4/advisory"),
];

/** @param {Blocked} why */
export function blockedBadge(why) {
  const label = why.host ? (why.partly ? "Partly blocked" : "Blocked") : "May be unsafe";
  return Object.assign(badge(label, "bad"), { title: `${blockedInWords(why)}${why.host ? "" : " Advisory provided by Google."}` });
}

/** @param {Link} link @param {(() => unknown) | false} edit is false for someone who may not */
export function blockedNotice(link, edit) {
  const why = link.blocked;
  if (!why) return;
  const fate = `${why.partly ? "Visitors who would go there" : "Visitors"} ${why.host ? "are told that the link is blocked" : "get a warning instead. Such a verdict can be wrong"}.`;
  return notice(`${blockedInWords(why)} ${fate}`, "bad", div("mends",
    edit && button("Change the destination", edit, { kind: "small" }),
    isAdmin() && (why.host
      ? h("a", { class: "button small", href: `#/blocklist?${queryText({ q: why.host })}` }, "Show on the blocklist")
      : button("Overrule", () => overrule(why.url, () => readLink(link).catch(() => {})), { kind: "small" })),
    advisory(why)));
}

/** @param {string} address may be empty @param {() => unknown} done */
export function overrule(address, done) {
  const [url, note] = [input("url", { value: address }), input("note")];
  formDialog({
    title: "Overrule Safe Browsing?", action: "Send visitors there", danger: true,
    async submit() {
      await api("POST", "blocklist/overrules", { body: { url: url.value.trim(), note: note.value.trim() } });
      toast("Safe Browsing is overruled");
      done();
    },
  }, h("p", { class: "prose" }, "Every link to exactly this address will redirect, whatever Safe Browsing says of it now or later. The Blocklist page can undo this."),
  field("Address", url), field("Note", note, "Why it is safe, for other admins."));
}
