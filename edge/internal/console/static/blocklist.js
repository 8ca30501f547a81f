// The page on which admins block hosts, and review where Safe Browsing is overruled.
import { api } from "./api.js";
import { overrule } from "./blocked.js";
import { div, fill, h, icon } from "./dom.js";
import { bare, count, dateTime, plural } from "./format.js";
import { confirm, field, formDialog, input } from "./forms.js";
import { linksAddress } from "./linkparts.js";
import { ownScript } from "./punycode.js";
import { blank, button, cell, debounced, loader, moreButton, notice, pageHeader, slashFocuses, table, toast } from "./ui.js";

/** @typedef {{host?: string, url?: string, note: string, by: string, by_name?: string, created_at: string}} Entry */
/** @typedef {{entries: Entry[], next_cursor: string, total: number, in_file: number, flagged: number}} EntryPage */
/** @typedef {{added: number, existing: number, links: number, exact: boolean, examples: string[]}} Blocking */

/** A long list takes a write for each of its parts, and then the count. */
const patience = 60_000;

/** @param {Visit} visit */
export function blocklistPage({ query, signal }) {
  const search = input("q", { type: "search", value: query.get("q") ?? "", placeholder: "Search hosts and notes", "aria-label": "Search the blocklist" });
  const summary = h("p", { class: "hint", role: "status" });
  const [hosts, overrules] = [div("card results"), div("stack")];

  const loadHosts = loader(hosts, async (signal) => {
    const q = search.value.trim();
    const { page, content } = await entries("blocklist", q, "Host", signal, ({ host = "" }) => [
      h("a", { class: "plain-link", href: linksAddress({ q: `host:${host}` }), title: "Show its links" }, h("bdi", { class: "name clip" }, host)),
      button("Unblock", () => unblock(host, loadHosts), { kind: "small", of: host }),
    ]);
    fill(summary, `${plural(page.total, "host")}${q ? " found" : ""}.`, page.in_file > 0 && ` This node’s blocklist file has ${count(page.in_file)} more, which are not shown.`);
    return content ?? (q ? blank("search", "No entries match", "No host or note has this text, and no entry blocks such a host.")
      : blank("ban", "No hosts are blocked here", "Blocking a host stops every link to it and to its subdomains, within a second."));
  }, signal);

  const loadOverrules = loader(overrules, async (signal) => {
    const { page, content } = await entries("blocklist/overrules", "", "Overruled address", signal, ({ url = "" }) => [
      h("bdi", { class: "name clip", title: url }, bare(url)),
      button("Undo", () => confirm("Heed Safe Browsing again?", `Links to ${url} show a warning for as long as it is flagged.`, "Heed it",
        () => api("DELETE", "blocklist/overrules", { query: { url } }).then(loadOverrules)), { kind: "small", of: url }),
    ]);
    return [
      h("header", { class: "section-header" },
        div("", h("h2", {}, "Safe Browsing"), h("p", { class: "hint" }, `${plural(page.flagged, "destination")} flagged, and ${count(page.total)} overruled.`)),
        button("Overrule a verdict", () => overrule("", loadOverrules))),
      content && div("card results", content),
    ];
  }, signal);

  search.addEventListener("input", debounced(loadHosts));
  slashFocuses(search, signal);
  loadHosts();
  loadOverrules();
  return [
    pageHeader("Blocklist", "No link leads to these hosts or their subdomains.", button("Block hosts", () => askForHosts(loadHosts), { icon: "ban", kind: "primary" })),
    h("search", { class: "filters" }, div("with-icon grow", icon("search"), search, h("kbd", { "aria-hidden": "true" }, "/"))), hosts, summary, overrules,
  ];
}

/**
 * Reads the first page of a list. It has no content if it is empty.
 * @param {string} path @param {string} q @param {string} heading @param {AbortSignal} signal @param {(entry: Entry) => [name: Child, action: Child]} ends
 */
async function entries(path, q, heading, signal, ends) {
  /** @param {string} cursor @returns {Promise<EntryPage>} */
  const read = (cursor) => api("GET", path, { query: { q, cursor }, signal });
  const rows = h("tbody");
  /** @param {EntryPage} page */
  function add(page) {
    const added = page.entries.map((entry) => {
      const [name, action] = ends(entry);
      return h("tr", { class: "blocked", tabindex: -1 },
        cell("", name, entry.host?.includes("xn--") && h("bdi", { class: "muted clip" }, ownScript(entry.host))),
        cell("Note", h("bdi", {}, entry.note || "–")),
        cell("Added", h("time", { datetime: entry.created_at }, dateTime(entry.created_at)), h("bdi", { class: "muted clip" }, entry.by_name || entry.by)),
        cell("", div("actions", action)));
    });
    rows.append(...added);
    return { first: added.at(0), cursor: page.next_cursor };
  }
  const page = await read("");
  const { first, cursor } = add(page);
  return { page, content: first && [table([heading, "Note", "Added", ""], rows), moreButton("entries", cursor, async (from) => add(await read(from)), signal)] };
}

/** @param {Blocking} outcome */
const stoppedLinks = ({ links, exact }) => (exact ? plural(links, "link") : links ? `at least ${plural(links, "link")}` : "an unknown number of links");

/** @param {() => unknown} changed */
function askForHosts(changed) {
  const hosts = h("textarea", { name: "hosts", rows: 5, placeholder: "phish.example", autocapitalize: "none", spellcheck: "false" });
  const note = input("note");
  /** @param {boolean} dryRun @returns {Promise<Blocking>} */
  const send = (dryRun) => api("POST", "blocklist", {
    body: new Blob([hosts.value], { type: "text/plain" }), query: { note: note.value.trim(), dry_run: String(dryRun) }, patience,
  });
  // The first dialog stays under the second, so that Cancel leads back to what was typed.
  const asking = formDialog({ title: "Block hosts", action: "Count the links", stays: true, submit: async () => confirmBlock(await send(true)) },
    field("Hosts", hosts, "One on each line, or the text of a hosts file."), field("Note", note, "Why, for other admins."));

  /** @param {Blocking} plan */
  function confirmBlock(plan) {
    formDialog({
      title: `Block ${plural(plan.added + plan.existing, "host")}?`, action: "Block", danger: true,
      async submit() {
        const done = await send(false);
        setTimeout(() => asking.close());
        toast(`Blocked, which stops ${stoppedLinks(done)}`);
        changed();
      },
    },
    h("p", { class: "prose" }, "This stops ", h("strong", {}, stoppedLinks(plan)), plan.examples.length ? `${plan.links > plan.examples.length ? ", such as" : ""}:` : "."),
    plan.examples.length > 0 && h("ul", { class: "prose" }, plan.examples.map((url) => h("li", {}, h("bdi", {}, bare(url))))),
    !plan.exact && notice("The count was cut short, so there may be more. All of them will be stopped."),
    plan.existing > 0 && h("p", { class: "hint" }, `The list has ${plural(plan.existing, "host")} of these already.`),
    h("p", { class: "hint" }, "The links are kept, and redirect again if their host is unblocked."));
  }
}

/** @param {string} host @param {() => unknown} changed */
function unblock(host, changed) {
  confirm(`Unblock ${host}?`, "Links to it redirect again, and new ones can be made.", "Unblock", async () => {
    /** @type {{still_blocked: {by: string, in_file?: true}[]}} */
    const { still_blocked: [cover] } = await api("DELETE", "blocklist", { query: { host } });
    if (cover) toast(`${host} stays blocked, as ${cover.in_file ? "the node’s blocklist file" : "the list"} has ${cover.by}.`, "alert");
    else toast("Host unblocked");
    changed();
  });
}
