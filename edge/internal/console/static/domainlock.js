// The warning before the first use of the domains feature, which cannot be undone.
import { api, Problem } from "./api.js";
import { div, fill } from "./dom.js";
import { checkbox, input } from "./forms.js";
import { notice } from "./ui.js";

/** @param {string} act as in "Adding a domain" */
export function lockWarning(act) {
  const element = div("stack");
  const agreed = input("lock", { type: "checkbox" });

  /** Returns whether the visitor must agree. If the ring does not say, this may be the first use. */
  async function ask() {
    /** @type {RingStatus | undefined} */
    const ring = await api("GET", "ring").catch(() => undefined);
    const { in_use: inUse, held_back_by: by = [] } = ring?.features?.find(({ name }) => name === "domains") ?? {};
    if (inUse) return false;
    fill(element,
      by.length > 0 && notice(`This is held back by ${by.join(", ")}, until every node is upgraded.`, "bad"),
      notice(`${inUse === false ? act : `Unless it has been done before, ${act.toLowerCase()}`} locks earlier releases of hopring out of the store for good. `
        + "After that, the only way to roll back is to restore a backup, so make one first. Check too that the Ring page lists every node that is running."),
      div("field", checkbox("Lock earlier releases out", agreed)));
    return true;
  }

  /** @type {Promise<boolean> | undefined} */
  let needed;
  const show = () => (needed ??= ask());
  return {
    element,
    show,
    /** Throws unless the warning is needless, or has been agreed to. */
    async check() {
      if (await show() && !agreed.checked) throw new Problem(400, "Tick this box to go on", "lock");
    },
  };
}
