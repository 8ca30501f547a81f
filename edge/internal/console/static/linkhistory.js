// The card that says who changed a link, and takes it back to an earlier version.
import { mayChange } from "./access.js";
import { linkAPI, Problem, problem } from "./api.js";
import { div, fill, h, icon, span } from "./dom.js";
import { count, dateTime, plural } from "./format.js";
import { formDialog } from "./forms.js";
import { follow, revertLink } from "./linkapi.js";
import { conditionWords, position } from "./rulewords.js";
import { badge, button, card, loader, toast } from "./ui.js";

const pageSize = 10;

/** @param {boolean | undefined} flag */
const yesNo = (flag) => (flag ? "Yes" : "No");

/** The members that a history may name, with their words. @type {Record<string, [string, (link: Link) => string | undefined]>} */
const members = {
  long_url: ["Destination", (link) => link.long_url],
  title: ["Title", (link) => link.title],
  tags: ["Tags", (link) => link.tags.join(", ")],
  disabled: ["Disabled", (link) => yesNo(link.disabled)],
  redirect_status: ["Redirect", (link) => String(link.redirect_status)],
  forward_query: ["Passes the query on", (link) => yesNo(link.forward_query)],
  forward_path: ["Passes the path on", (link) => yesNo(link.forward_path)],
  expires_at: ["Expiry", ({ expires_at: at }) => (at ? dateTime(at) : "Never")],
  starts_at: ["Start", ({ starts_at: at }) => at && dateTime(at)],
  max_clicks: ["Click limit", ({ max_clicks: limit }) => (limit ? count(limit) : "")],
  fallback_url: ["Fallback", (link) => link.fallback_url],
  rules: ["Rules", (link) => link.rules?.map((rule) => `${rule.long_url} if ${conditionWords(rule.if)}`).join("; ")],
  split: ["Split", (link) => link.split?.map((share) => `${share.long_url} with weight ${share.weight}`).join("; ")],
  nearest: ["Places", (link) => link.nearest?.map((place) => `${place.long_url} near ${position(place)}`).join("; ")],
  owner: ["Owner", (link) => link.owner],
  locked: ["Locked", (link) => yesNo(link.locked)],
  password: ["Password", (link) => link.has_password && "Set"],
};

/** @param {string} name @param {Link | undefined} before @param {Link} after */
function change(name, before, after) {
  const [label, text] = members[name] ?? [name, () => ""];
  const [from, to] = [before, after].map((link) => link && (text(link) || "None"));
  return h("p", {}, span("muted", `${label}: `), from === to ? "Changed" : [from && [h("del", {}, h("bdi", {}, from)), " → "], h("bdi", {}, to)]);
}

/** @param {Link} link @param {Link} old */
function confirmRevert(link, old) {
  const stay = ["owner", "locked", "password", Date.parse(old.expires_at ?? "") <= Date.now() && "expires_at"];
  const names = Object.keys(members).filter((name) => !stay.includes(name) && (members[name][1](link) || "") !== (members[name][1](old) || ""));
  const submit = async () => {
    await revertLink(link, old.version, link.version).catch((error) => {
      if (problem(error).status !== 412) throw error;
      throw new Problem(412, "This link has changed since, so nothing was reverted. Close this to see its history");
    });
    toast("Link reverted");
  };
  formDialog({ title: `Revert to version ${old.version}?`, action: "Revert link", submit },
    div("revision", names.map((name) => change(name, link, old))),
    h("p", { class: "hint" }, `The owner, the lock and the password stay as they are${stay.includes("expires_at") ? ", and so does the expiry, since the old one has passed" : ""}.`));
}

/** @param {Version} version @param {Version | undefined} before @param {Link} link as it is now */
function entry(version, before, link) {
  const { version: number, updated_at: at, changed, missing } = version;
  const who = version.updated_by_name ?? version.updated_by;
  const revertible = version.long_url && mayChange(link);
  return h("li", {},
    span("step", `Version ${number}`),
    div("revision",
      h("p", { class: "hint" }, number === 1 ? "Created" : "Edited", at && ` ${dateTime(at)}`, " by ", h("bdi", { title: version.updated_by }, who ?? "an unknown key")),
      changed?.length === 0 && h("p", { class: "muted" }, "Nothing changed"),
      changed ? changed.map((name) => change(name, before, version)) : version.long_url && change("long_url", undefined, version),
      missing !== undefined && h("p", { class: "hint" }, `Not kept: ${plural(missing, "version")} before this one`)),
    number >= link.version ? badge("Current") : revertible && button("Revert", () => confirmRevert(link, version), { kind: "small", of: `to version ${number}` }));
}

/** @param {Link} first @param {AbortSignal} signal */
export function historyCard(first, signal) {
  let link = first;
  const region = div("");

  const load = loader(region, async (loaded) => {
    /** @type {Version[]} */
    const versions = [];
    const list = h("ol", { class: "steps", "aria-label": "Versions" });
    const more = button("Show older versions", () => readOn().catch((error) => toast(problem(error).message, "alert")), { kind: "small" });
    const foot = div("card-body", more);
    let cursor = "";

    // The last version that has been read waits for the one before it, which has its old values.
    async function readOn() {
      const asked = cursor;
      /** @type {{versions: Version[], next_cursor: string}} */
      const page = link.version === 1
        ? { versions: [link], next_cursor: "" }
        : await linkAPI("GET", link, { part: "history", query: { cursor, limit: String(pageSize + (cursor ? 0 : 1)) }, signal: loaded });
      if (asked !== cursor || foot.hidden) return; // a second click
      versions.push(...page.versions);
      cursor = page.next_cursor;
      fill(list, versions.slice(0, cursor ? -1 : undefined).map((version, i) => entry(version, versions[i + 1], link)));
      if (!cursor && document.activeElement === more) Object.assign(list, { tabIndex: -1 }).focus({ preventScroll: true });
      foot.hidden = !cursor;
    }
    await readOn();
    return [list, foot];
  }, signal);

  follow(first, signal, (latest) => {
    if (!latest) return;
    const outdated = latest.version !== link.version || latest.long_url !== link.long_url;
    link = latest;
    if (outdated) load();
  });
  load();
  return card([icon("clock"), "History"], region);
}
