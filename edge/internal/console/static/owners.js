// Owners by name. One whose id was generated goes by the name of its first key.
import { api } from "./api.js";

/** @param {string} id */
const generated = (id) => /^u-[a-z2-7]{16}$/.test(id);

/** Maps each known owner's id to a name that no other has. @param {Pick<Key, "owner" | "name">[]} keys newest first */
export function ownerNames(keys) {
  const names = new Map([["admin", "admin"]]);
  for (const { owner, name } of keys) names.set(owner, (generated(owner) && (name || names.get(owner))) || owner);
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const name of names.values()) uses.set(name, (uses.get(name) ?? 0) + 1);
  for (const [id, name] of names) if (name !== id && uses.get(name) !== 1) names.set(id, `${name} (${id.slice(2, 8)})`);
  return new Map([...names].sort((a, b) => a[1].localeCompare(b[1])));
}

/** Only admins may read keys. If they cannot be read, ids will do. @param {Me} me @param {AbortSignal} signal */
export async function readOwners(me, signal) {
  return ownerNames(me.role === "admin" ? await api("GET", "keys", { signal }).then((answer) => answer.keys, () => []) : [me]);
}
