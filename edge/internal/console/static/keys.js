// The page on which admins make, replace and revoke keys.
import { api, Problem, problem } from "./api.js";
import { div, h, span } from "./dom.js";
import { date } from "./format.js";
import { checkbox, confirm, dialog, field, formDialog, input, select } from "./forms.js";
import { linksAddress } from "./linkparts.js";
import { ownerNames } from "./owners.js";
import { session } from "./session.js";
import { badge, blank, button, cell, copyButton, loader, notice, pageHeader, table, toast } from "./ui.js";

/** @param {Key} key */
const nameOf = (key) => key.name || key.id;

/** @param {Key} key */
const revokeKey = (key) => api("DELETE", `keys/${encodeURIComponent(key.id)}`);

/** @param {Visit} visit */
export function keysPage({ me, signal }) {
  const region = div("card results");
  let owners = ownerNames([]);
  const create = button("Create key", () => createKey(owners, changed), { icon: "plus", kind: "primary" });
  const load = loader(region, async (signal) => {
    /** @type {{keys: Key[]}} */
    const { keys } = await api("GET", "keys", { signal });
    owners = ownerNames(keys);
    if (!keys.length) return blank("key", "No API keys yet", "Create one for each person or program, so that the admin key can stay with you.");
    const served = new Set(keys.filter((key) => !key.revoked).map((key) => key.owner));
    return table(["Name", "Role", "Owner", "Created", ""], h("tbody", {}, keys.map((key) => keyRow(key, !key.revoked || !served.has(key.owner)))));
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
    const revoke = () => confirm(`Revoke ${nameOf(key)}?`, `The key stops working on every node within a second. ${effect}`, "Revoke key", async () => {
      await revokeKey(key).finally(changed);
      toast("Key revoked");
    });
    const look = { kind: "small", of: nameOf(key) };
    return h("tr", { class: key.revoked ? "key inactive" : "key" },
      cell("", h("bdi", { class: "name clip" }, key.name || "Unnamed"), h("code", { class: "muted clip" }, key.id)),
      cell("Role", key.role === "admin" ? badge("Admin", "accent") : badge("User")),
      cell("Owner", h("a", { class: "plain-link", href: linksAddress({ owner: key.owner }), title: `Show the links of ${key.owner}` }, h("bdi", { class: "clip" }, owners.get(key.owner)))),
      cell("Created", date(key.created_at)),
      cell("", div("actions", key.revoked && span("muted", "Revoked"),
        replaceable && button("Replace", () => replaceKey(key, me, changed), look), !key.revoked && button("Revoke", revoke, look))));
  }

  load();
  return [pageHeader("API keys", "A user’s key reaches one owner’s links. An admin’s reaches everything.", create), region];
}

// No owner's id starts with a space.
const typedOwner = " typed";

/** @param {Map<string, string>} owners @param {() => unknown} changed */
function createKey(owners, changed) {
  const name = input("name", { placeholder: "marketing-site" });
  const role = select("role", [["user", "User"], ["admin", "Admin"]]);
  const owner = select("whose", [["", "A new owner, with no links yet"], ...owners, [typedOwner, "Another owner…"]]);
  const typed = input("owner");
  const typedField = field("Owner’s id", typed, "Such as the owner of imported links, who has no key yet.");
  typedField.hidden = true;
  owner.addEventListener("change", () => (typedField.hidden = owner.value !== typedOwner));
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
    /** @type {Key} */
    const key = await api("POST", "keys", { body: { name: name.value.trim(), role: role.value, owner: await chosenOwner() } }).finally(changed);
    asking.close();
    showSecret(key);
  }

  const asking = formDialog({ title: "Create an API key", action: "Create key", submit },
    field("Name", name), field("Role", role), field("Owner", owner, "Keys of one owner share its links."), typedField);
}

/** The new key comes first, so that a failure never leaves the owner without one. @param {Key} old @param {Me} me @param {() => unknown} changed */
function replaceKey(old, me, changed) {
  const revoke = input("revoke", { type: "checkbox", checked: !old.revoked });

  async function submit() {
    /** @type {Key} */
    const key = await api("POST", "keys", { body: { name: old.name, role: old.role, owner: old.owner } });
    if (old.id === me.id && key.key && session.key()) {
      session.begin(key.key);
      me.id = key.id;
    }
    const outcome = revoke.checked && await revokeKey(old).then(
      () => h("p", { class: "prose" }, "The old key has been revoked."),
      (error) => notice(`The old key, ${old.id}, may still work, so revoke it in the list. ${problem(error).message}`, "bad"));
    asking.close();
    showSecret(key, outcome || (!old.revoked && h("p", { class: "prose" }, "The old key works until you revoke it.")));
  }

  const asking = formDialog({ title: `Replace ${nameOf(old)}?`, action: "Replace key", submit: () => submit().finally(changed) },
    h("p", { class: "prose" }, `The new key has the same name, role and owner, so it manages the same links.${old.id === me.id ? " You stay signed in, with the new key." : ""}`),
    !old.revoked && checkbox("Revoke the old key at once", revoke));
}

/** @param {Key} made @param {Child} [more] */
function showSecret({ key = "" }, more) {
  dialog("Your new key", (close) => div("stack",
    div("secret", h("code", {}, key), copyButton("Copy the key", key)),
    notice("Copy it now. Only its hash is stored, so it cannot be shown again."),
    more,
    h("footer", {}, button("Done", close, { kind: "primary" }))));
}
