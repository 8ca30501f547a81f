// The page on which admins find and add domains.
import { api, problem } from "./api.js";
import { div, h, icon, refill, span } from "./dom.js";
import { certificateBadge } from "./domaincertificate.js";
import { addDomain } from "./domainform.js";
import { asciiName, domainAddress, stateBadge, whoMayUse } from "./domainparts.js";
import { date } from "./format.js";
import { checkbox, input } from "./forms.js";
import { freshness } from "./freshness.js";
import { readOwners } from "./owners.js";
import { amendAddress, keepPlace } from "./place.js";
import { blank, button, cell, debounced, keepFresh, loader, pageHeader, slashFocuses, table, toast } from "./ui.js";

const pageLength = 50;

/** @param {Visit} visit */
export function domainsPage({ me, query, signal }) {
  const owners = readOwners(me, signal);
  const results = h("div", { class: "card results domains", tabindex: -1 });
  const place = keepPlace(results, signal);
  const status = freshness("the list");
  const text = input("q", { type: "search", placeholder: "Find a domain", "aria-label": "Find a domain", value: query.get("q") ?? "", oninput: debounced(search) });
  const removed = input("removed", { type: "checkbox", checked: query.get("removed") === "true", onchange: search });
  const wanted = () => ({ q: text.value.trim(), removed: removed.checked ? "true" : "" });
  const add = button("Add a domain", async () => addDomain(await owners, load), { icon: "plus", kind: "primary" });
  const load = loader(results, (signal) => listing(signal).catch((error) => {
    if (problem(error).status !== 404) throw error;
    return blank("globe", "This node has only one domain", "It runs an earlier release of hopring. Upgrade every node to add more.");
  }), signal);

  function search() {
    if (signal.aborted) return;
    amendAddress(wanted());
    load();
  }

  /** @param {AbortSignal} signal */
  async function listing(signal) {
    const asked = wanted();
    const body = h("tbody");
    const more = button("Show more", showMore);
    const footer = div("more", more);
    /** @type {{query: Query, rows: ReturnType<typeof domainRow>[]}[]} */
    const pages = [];
    let cursor = "";
    /** @param {Query} query @returns {Promise<DomainList>} */
    const read = (query) => api("GET", "domains", { query, signal });

    /** @param {number} length how many rows to add */
    async function extend(length) {
      const query = { ...asked, cursor, limit: String(length) };
      const [page, names] = await Promise.all([read(query), owners]);
      const rows = page.domains.map((domain) => domainRow(domain, names));
      pages.push({ query, rows });
      body.append(...rows.map((row) => row.element));
      cursor = page.next_cursor;
      footer.hidden = !cursor;
      return rows;
    }

    async function showMore() {
      if (more.ariaBusy) return;
      more.ariaBusy = "true";
      await extend(pageLength).then(
        (rows) => (rows[0]?.element ?? body.lastElementChild)?.querySelector("a")?.focus({ preventScroll: true }),
        (error) => signal.aborted || toast(`No more domains could be loaded. ${problem(error).message}`, "alert"));
      more.ariaBusy = null;
    }

    /** Only the pages with something under way are read again. */
    async function refresh() {
      for (const { query, rows } of pages.filter((page) => page.rows.some((row) => row.unsettled()))) {
        const latest = new Map((await read(query)).domains.map((domain) => [domain.name, domain]));
        for (const row of rows) row.show(latest.get(row.name));
      }
    }

    const rows = await extend(Math.max(pageLength, place.pending()?.rows ?? 0));
    place.restore();
    status.report();
    if (!rows.length) return blank("search", "No domains match", `The search finds any part of a name, in its own script or in ASCII.${asked.removed ? "" : " Removed domains are left out."}`);
    keepFresh(signal, refresh, (error) => signal.aborted || status.report(error));
    return [table(["Domain", "Certificate", "DNS record", "Who may use it"], body), footer];
  }

  slashFocuses(text, signal);
  load();
  return [
    pageHeader("Domains", "Each has its own links, pages and files. Open one to set it up.", add),
    h("search", { class: "filters" }, div("with-icon grow", icon("search"), text, h("kbd", { "aria-hidden": "true" }, "/")), checkbox("Show removed domains", removed)),
    status.warning,
    results,
  ];
}

/** @param {Domain} first @param {Map<string, string>} names of owners */
function domainRow(first, names) {
  const element = h("tr", { "data-key": first.name });
  let current = first;

  function draw() {
    const { certificate, dns, state } = current;
    element.className = state === "removed" ? "inactive" : "";
    const link = h("a", { class: "plain-link", href: domainAddress(first.name) }, h("bdi", { class: "name clip" }, first.display_name));
    const note = certificate?.error ?? (certificate?.state === "valid" && certificate.expires_at && `Until ${date(certificate.expires_at)}`);
    refill(element,
      cell("", div("line", link, stateBadge(current)), asciiName(current)),
      cell("Certificate", certificate && [certificateBadge(certificate), note && h("span", { class: "muted clip", title: note }, note)]),
      cell("DNS record", dns ? h("code", { class: "clip", title: dns.value }, span("muted", dns.type), ` ${dns.value}`) : span("muted", "None to add")),
      cell("Who may use it", h("bdi", { class: "clip" }, whoMayUse(current, names, 2))));
  }

  draw();
  return {
    name: first.name,
    element,
    unsettled: () => current.state === "adding" || (current.certificate?.state ?? "valid") !== "valid",
    /** @param {Domain} domain */
    show(domain = current) {
      if (JSON.stringify(domain) === JSON.stringify(current)) return;
      current = domain;
      draw();
    },
  };
}
