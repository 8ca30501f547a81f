// The dialogs that add, edit and remove a domain.
import { api, Problem, problem } from "./api.js";
import { div, h, icon } from "./dom.js";
import { lockWarning } from "./domainlock.js";
import { ownersField } from "./domainowners.js";
import { domainAddress, domainPath } from "./domainparts.js";
import { bare } from "./format.js";
import { checkbox, confirm, field, formDialog, input } from "./forms.js";
import { useText, withMends } from "./linkform.js";
import { toast } from "./ui.js";

/** @param {Map<string, string>} names of owners @param {Domain} [domain] */
function settingsFields(names, domain) {
  /** @param {"root_url" | "not_found_url" | "gone_url"} name */
  const address = (name) => input(name, { inputmode: "url", placeholder: "Optional", value: domain?.[name] });
  const [root, notFound, gone] = [address("root_url"), address("not_found_url"), address("gone_url")];
  const ignoreCase = input("ignore_case", { type: "checkbox", checked: domain?.ignore_case });
  const owners = ownersField(domain?.owners ?? [], names);
  return {
    ignoreCase,
    owners: owners.element,
    others: [
      field("Root URL", root, "Where the domain leads by itself, with no code."),
      field("Not-found URL", notFound, "Where a code with no link leads, in place of a page."),
      field("Gone URL", gone, "Where an expired, disabled or deleted link leads, in place of a page."),
      div("field", checkbox("Ignore the case of aliases", ignoreCase),
        h("p", { class: "hint" }, "New aliases are stored in lower case, so /SALE finds /sale. Generated codes and earlier aliases keep their case.")),
    ],
    /** @returns {DomainSettings} */
    read: () => ({ root_url: root.value.trim(), not_found_url: notFound.value.trim(), gone_url: gone.value.trim(), ignore_case: ignoreCase.checked, owners: owners.read() }),
    /** @param {Problem} error */
    mend(error) {
      const control = [root, notFound, gone].find(({ name }) => name === error.field);
      return control ? withMends(error, control, []) : error;
    },
  };
}

/**
 * @param {Map<string, string>} names of owners @param {() => unknown} changed is called when there is, or may be, a change
 * @param {Domain} [earlier] one that was removed or half added, and keeps its owners
 */
export function addDomain(names, changed, earlier) {
  const name = input("name", { inputmode: "url", placeholder: "go.example.com", value: earlier?.display_name, readonly: !!earlier });
  const settings = settingsFields(names, earlier);
  const lock = lockWarning("Adding a domain");

  async function submit() {
    if (!name.value.trim()) throw new Problem(400, "Enter a name, such as go.example.com", "name");
    await lock.check();
    /** @type {Domain} */
    const domain = await api("POST", "domains", { body: { name: name.value.trim(), ...settings.read() } }).catch(refused).finally(changed);
    toast(`${domain.display_name} added`);
    // What comes next is its DNS record, unless the visitor has gone elsewhere.
    if (asking.open) location.hash = domainAddress(domain.name);
  }

  /** @param {unknown} cause */
  function refused(cause) {
    const error = problem(cause);
    const { status, detail, field: at } = error;
    if (at !== "name") throw settings.mend(error);
    const typed = name.value.trim();
    const alone = bare(typed).replace(/^\*\.|(:\d+)?([/?#].*)?$/g, "");
    const open = { label: "Open it", leaves: true, run: () => (location.hash = domainAddress(typed)) };
    throw new Problem(status, detail, at, status === 409 ? [open] : alone && alone !== typed ? [useText(name, alone)] : []);
  }

  const asking = formDialog({ title: earlier ? `Add ${earlier.display_name} again` : "Add a domain", action: "Add domain", submit },
    field("Name", name, earlier ? "Its links will redirect again." : "It can be in any script. Adding takes a second or two."),
    settings.owners,
    h("details", {}, h("summary", {}, "More options", icon("chevron")), settings.others),
    lock.element);
  lock.show();
}

/** Sends only what changed, which leaves another admin's changes alone. @param {Domain} domain @param {Map<string, string>} names of owners @param {() => unknown} changed */
export function editDomain(domain, names, changed) {
  const settings = settingsFields(names, domain);
  const lock = lockWarning("Ignoring case");
  const locks = () => domain.name === "default" && !domain.ignore_case && settings.ignoreCase.checked;
  settings.ignoreCase.addEventListener("change", () => {
    lock.element.hidden = !locks();
    if (locks()) lock.show();
  });
  /** What a try without a clear answer may have changed, and so must be sent even if it is as it was. @type {Set<string>} */
  const unsure = new Set();

  async function submit() {
    const edits = Object.entries(settings.read()).filter(([name, value]) =>
      unsure.has(name) || JSON.stringify(value) !== JSON.stringify(domain[/** @type {keyof DomainSettings} */ (name)]));
    if (!edits.length) return;
    if (locks()) await lock.check();
    await api("PATCH", domainPath(domain.name), { body: Object.fromEntries(edits) }).catch((cause) => {
      if (problem(cause).unsure) for (const [name] of edits) unsure.add(name);
      throw settings.mend(problem(cause));
    }).finally(changed);
    toast("Domain saved");
  }

  formDialog({ title: `Edit ${domain.display_name}`, action: "Save", submit }, settings.others, lock.element, settings.owners);
}

/** @param {Domain} domain @param {() => unknown} changed */
export const removeDomain = (domain, changed) => confirm(`Remove ${domain.display_name}?`,
  "Every address on it will answer 410 Gone. Its links are kept, and adding the domain again brings them back. Its files and its URLs are deleted for good.",
  "Remove domain", async () => {
    await api("DELETE", domainPath(domain.name)).finally(changed);
    toast("Domain removed");
  });
