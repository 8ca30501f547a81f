// The page on which admins make and revoke keys.
import { api } from "./api.js";
import { div, h, span } from "./dom.js";
import { date } from "./format.js";
import { confirm, dialog, field, formDialog, input, select } from "./forms.js";
import { linksAddress } from "./linkparts.js";
import { badge, blank, button, cell, copyButton, loader, notice, pageHeader, table, toast } from "./ui.js";

/** @param {Visit} visit */
export function keysPage({ me }) {
  const region = div("card results");
  const create = button("Create key", () => createKey(load), { icon: "plus", kind: "primary" });
  const load = loader(region, async () => {
    /** @type {{keys: Key[]}} */
    const { keys } = await api("GET", "keys");
    if (!keys.length) return blank("key", "No API keys yet", "Create one for each person or program, so that the admin key can stay with you.");
    return table(["Name", "Role", "Owner", "Created", ""], h("tbody", {}, keys.map(keyRow)));
  });

  /** @param {Key} key */
  function keyRow(key) {
    const effect = key.id === me.id ? "You are signed in with it, and will be signed out." : "Its links keep redirecting, and a new key for the same owner can manage them.";
    const revoke = () => confirm(`Revoke ${key.name || key.id}?`, `The key stops working on every node within a second. ${effect}`, "Revoke key", async () => {
      await api("DELETE", `keys/${encodeURIComponent(key.id)}`);
      toast("Key revoked");
      load().then(() => create.focus());
    });
    return h("tr", { class: key.revoked && "inactive" },
      cell("", h("bdi", { class: "name clip" }, key.name || "Unnamed"), h("code", { class: "muted" }, key.id)),
      cell("Role", key.role === "admin" ? badge("Admin", "accent") : badge("User")),
      cell("Owner", h("a", { class: "clip", href: linksAddress({ owner: key.owner }), title: "Show this owner’s links" }, key.owner)),
      cell("Created", date(key.created_at)),
      cell("", key.revoked ? span("muted", "Revoked") : button("Revoke", revoke, { kind: "small", of: key.name || key.id })));
  }

  load();
  return [pageHeader("API keys", "A user’s key reaches one owner’s links. An admin’s reaches everything.", create), region];
}

/** @param {() => unknown} created */
function createKey(created) {
  const name = input("name", { placeholder: "marketing-site" });
  const role = select("role", [["user", "User"], ["admin", "Admin"]]);
  const owner = input("owner", { placeholder: "A new owner" });

  async function submit() {
    /** @type {Key} */
    const key = await api("POST", "keys", { body: { name: name.value.trim(), role: role.value, owner: owner.value.trim() || undefined } });
    created();
    asking.close();
    showSecret(key.key ?? "");
  }

  const asking = formDialog({ title: "Create an API key", action: "Create key", submit },
    field("Name", name), field("Role", role), field("Owner", owner, "To replace a key and keep its links, give that key’s owner."));
}

/** @param {string} secret */
function showSecret(secret) {
  dialog("Your new key", (close) => div("stack",
    div("secret", h("code", {}, secret), copyButton("Copy the key", secret)),
    notice("Copy it now. Only its hash is stored, so it cannot be shown again."),
    h("footer", {}, button("Done", close, { kind: "primary" }))));
}
