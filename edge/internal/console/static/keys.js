// The page on which admins make, replace and revoke keys.
import { api, Problem, problem } from "./api.js";
import { div, h, span } from "./dom.js";
import { date, dateTime } from "./format.js";
import { checkbox, confirm, field, formDialog, input, secretDialog, select } from "./forms.js";
import { expiryField } from "./linkform.js";
import { linksAddress } from "./linkparts.js";
import { ownerNames } from "./owners.js";
import { providerName } from "./provider.js";
import { session } from "./session.js";
import { badge, blank, button, cell, loader, notice, pageHeader, table, toast } from "./ui.js";

/** @param {Key} key */
const nameOf = (key) => key.name || key.id;

/** @param {Key} key */
const revokeKey = (key) => api("DELETE", `keys/${encodeURIComponent(key.id)}`);

/** @param {Key} key */
const expired = (key) => Date.parse(key.expires_at ?? "") <= Date.now();

/** @type {[value: string, label: string][]} */
const roles = [["user", "User"], ["viewer", "Viewer"], ["admin", "Admin"]];

/** @param {Visit} visit */
export function keysPage({ me, signal }) {
  const region = div("card results");
  let owners = ownerNames([]);
  const create = button("Create key", () => createKey(owners, changed), { icon: "plus", kind: "primary" });
  const load = loader(region, async (signal) => {
    /** @type {{keys: Key[]}} */
    const { keys } = await api("GET", "keys", { signal });
    owners = ownerNames(keys.filter((key) => !key.all_owners));
    if (!keys.length) return blank("key", "No API keys yet", "Create one for each person or program, so that the admin key can stay with you.");
    const served = new Set(keys.filter((key) => !key.revoked && !expired(key)).map((key) => key.owner));
    return table(["Name", "Role", "Owner", "Created", ""], h("tbody", {}, keys.map((key) => keyRow(key, (!key.revoked && !expired(key)) || !served.has(key.owner)))));
  }, signal);

  /** The row that had the focus is drawn afresh, so the focus goes to the top, where a new key is. */
  function changed() {
    load().then(() => {
      const open = document.querySelector("dialog[open]");
      if (open) open.addEventListener("close", () => create.focus());
      else create.focus();
    });
  }

  /** @param {Key} key @param {boolean} replaceable */
  function keyRow(key, replaceable) {
    const effect = key.id === me.id ? "You are signed in with it, and will be signed out." : "Its links keep redirecting, and Replace makes a new key that manages them.";
    const revoke = () => confirm(`Revoke ${nameOf(key)}?`, `The key stops working on every node within a second, and its webhooks are paused. ${effect}`, "Revoke key", async () => {
      await revokeKey(key).finally(changed);
      toast("Key revoked");
    });
    const look = { kind: "small", of: nameOf(key) };
    return h("tr", { class: key.revoked || expired(key) ? "key inactive" : "key" },
      cell("", h("bdi", { class: "name clip" }, key.name || "Unnamed"), h("code", { class: "muted clip" }, key.id)),
      cell("Role", badge(new Map(roles).get(key.role) ?? key.role, key.role === "admin" ? "accent" : "")),
      cell("Owner", key.all_owners ? span("clip", "All") : h("a", { class: "plain-link", href: linksAddress({ owner: key.owner }), title: `Show the links of ${key.owner}` }, h("bdi", { class: "clip" }, owners.get(key.owner)))),
      cell("Created", span("clip", date(key.created_at)),
        key.expires_at && h("time", { class: "muted", datetime: key.expires_at, title: dateTime(key.expires_at) }, `${expired(key) ? "Expired" : "Expires"} ${date(key.expires_at)}`)),
      cell("", div("actions", key.revoked && span("muted", "Revoked"),
        replaceable && button("Replace", () => replaceKey(key, me, changed), look), !key.revoked && button("Revoke", revoke, look))));
  }

  load();
  providerName().then((name) => name && create.before(button("Sign someone out", endSessions, { icon: "signOut" })));
  return [pageHeader("API keys", "A user’s key manages one owner’s links, and a viewer’s only reads. An admin’s reaches everything.", create), region];
}

function endSessions() {
  const owner = input("owner", { placeholder: "someone@example.com" });
  const submit = () => api("DELETE", "sessions", { query: { owner: owner.value.trim() } }).then(() => toast("Any sessions of that owner have ended"));
  formDialog({ title: "Sign someone out", action: "End their sessions", danger: true, submit },
    field("Owner", owner, "Remove them at the provider first, or they can sign in again."));
}

// No owner's id starts with a space.
const typedOwner = " typed";

/** @param {Map<string, string>} owners @param {() => unknown} changed */
function createKey(owners, changed) {
  const name = input("name", { placeholder: "marketing-site" });
  const role = select("role", roles);
  const expiry = expiryField();
  const owner = select("whose", [["", "A new owner, with no links yet"], ...owners, [typedOwner, "Another owner…"]]);
  const typed = input("owner");
  const typedField = field("Owner’s id", typed, "Such as the owner of imported links, who has no key yet.");
  typedField.hidden = true;
  owner.addEventListener("change", () => (typedField.hidden = owner.value !== typedOwner));
  // A new owner would have nothing to view.
  role.addEventListener("change", () => (owner.options[0].text = role.value === "viewer" ? "Every owner" : "A new owner, with no links yet"));
  let meantNew = "";

  /** A slip in a typed id would make an owner without links, unnoticed. */
  async function chosenOwner() {
    if (owner.value !== typedOwner) return owner.value || undefined;
    const id = typed.value.trim();
    if (!id) throw new Problem(400, "Enter the owner’s id", "owner");
    if (id === meantNew || owners.has(id)) return id;
    /** @type {LinkPage} */
    const page = await api("GET", "urls", { query: { owner: id, limit: "1" } });
    if (page.urls.length || page.next_cursor) return id;
    throw new Problem(400, `No link or key belongs to “${id}”. Check the spelling`, "owner", [{ label: "Make it a new owner", run: () => (meantNew = id) }]);
  }

  async function submit() {
    // A node of an earlier release would refuse these members, so they are sent only if they are needed.
    const terms = { all_owners: (role.value === "viewer" && !owner.value) || undefined, expires_at: expiry.read() ?? undefined };
    /** @type {Key} */
    const key = await api("POST", "keys", { body: { name: name.value.trim(), role: role.value, owner: await chosenOwner(), ...terms } }).finally(changed);
    asking.close();
    showSecret(key);
  }

  const asking = formDialog({ title: "Create an API key", action: "Create key", submit },
    field("Name", name), field("Role", role), field("Owner", owner, "Keys of one owner share its links."), typedField, expiry.element);
}

/** The new key comes first, so that a failure never leaves the owner without one. @param {Key} old @param {Me} me @param {() => unknown} changed */
function replaceKey(old, me, changed) {
  const revoke = input("revoke", { type: "checkbox", checked: !old.revoked });
  // One that has expired gives way to one that lasts as long as it did.
  const expires_at = old.expires_at && (expired(old) ? new Date(Date.now() + Date.parse(old.expires_at) - Date.parse(old.created_at)).toISOString() : old.expires_at);

  async function submit() {
    /** @type {Key} */
    const key = await api("POST", "keys", { body: { name: old.name, role: old.role, owner: old.owner, all_owners: old.all_owners, expires_at } });
    if (old.id === me.id && key.key && session.key()) {
      session.begin(key.key);
      me.id = key.id;
    }
    const outcome = revoke.checked && await revokeKey(old).then(
      () => h("p", { class: "prose" }, "The old key has been revoked."),
      (error) => notice(`The old key, ${old.id}, may still work, so revoke it in the list. ${problem(error).message}`, "bad"));
    asking.close();
    showSecret(key, outcome || (!old.revoked && !expired(old) && h("p", { class: "prose" }, "The old key works until you revoke it.")));
  }

  const asking = formDialog({ title: `Replace ${nameOf(old)}?`, action: "Replace key", submit: () => submit().finally(changed) },
    h("p", { class: "prose" }, `The new key has the same name, role and owner, so it manages the same links.${old.id === me.id ? " You stay signed in, with the new key." : ""}`),
    expires_at && h("p", { class: "prose" }, `It expires on ${dateTime(expires_at)}.`),
    !old.revoked && checkbox("Revoke the old key at once", revoke));
}

/** @param {Key} made @param {Child} [more] */
const showSecret = ({ key = "" }, more) =>
  secretDialog("Your new key", "Copy the key", key, "Copy it now. Only its hash is stored, so it cannot be shown again.", more);
