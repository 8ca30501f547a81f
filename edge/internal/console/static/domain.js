// One domain's page: its DNS record, certificate, settings and files, kept up to date.
import { api, problem } from "./api.js";
import { div, fill, h, icon, refill } from "./dom.js";
import { certificateCard } from "./domaincertificate.js";
import { dnsCard } from "./domaindns.js";
import { filesCard } from "./domainfiles.js";
import { addDomain, editDomain, removeDomain } from "./domainform.js";
import { asciiName, domainPath, stateBadge, whoMayUse } from "./domainparts.js";
import { freshness } from "./freshness.js";
import { linksAddress } from "./linkparts.js";
import { readOwners } from "./owners.js";
import { backLink } from "./place.js";
import { totalsButton } from "./totals.js";
import { blank, button, card, fact, keepFresh, loader, notice } from "./ui.js";

/** @param {Visit} visit */
export function domainPage({ me, query, signal }) {
  const region = div("page-parts");
  loader(region, async (signal) => {
    try {
      const [domain, names] = await Promise.all([api("GET", domainPath(query.get("name") ?? ""), { signal }), readOwners(me, signal)]);
      return details(domain, names, signal);
    } catch (error) {
      if (![400, 404].includes(problem(error).status)) throw error;
      return blank("search", "There is no such domain", "The address may be mistyped. Go back to the list to find it, or to add it.");
    }
  }, signal)();
  return [backLink({ title: "Domains", address: "#/domains" }), region];
}

/** @param {Domain} first @param {Map<string, string>} names of owners @param {AbortSignal} signal */
function details(first, names, signal) {
  let current = first;
  let reads = 0;
  const status = freshness("the domain");
  const heading = div("line");
  const actions = div("actions");
  const [state, dns, certificate, settings] = [div("stack"), div("stack"), div("stack"), div("stack")];
  const files = filesCard(first.name, changed);
  // These outlive each redrawing, so that a dialog has somewhere to return the focus to.
  const links = h("a", { class: "button", href: linksAddress({ domain: first.name }) }, icon("link"), "Its links");
  const totals = totalsButton({ domain: first.name });
  const edit = button("Edit", () => editDomain(current, names, changed), { icon: "edit" });
  const remove = first.name !== "default" && button("Remove", () => removeDomain(current, changed), { icon: "trash" });
  const again = button("Add again", () => addDomain(names, changed, current), { icon: "plus", kind: "primary" });

  async function refresh() {
    const turn = ++reads;
    /** @type {Domain} */
    const domain = await api("GET", domainPath(first.name), { signal });
    // A slow read must not undo a later one, and needless redrawing would drop a selection.
    if (turn !== reads || JSON.stringify(domain) === JSON.stringify(current)) return;
    current = domain;
    show();
  }

  function changed() {
    return refresh().then(() => status.report(), (error) => status.report(problem(error)));
  }

  function show() {
    const active = current.state === "active";
    fill(heading, h("h1", { class: "clip" }, current.display_name), stateBadge(current));
    refill(actions, links, totals, active ? edit : again, current.state !== "removed" && remove);
    fill(state, !active && notice(current.state === "removed"
      ? "This domain was removed, so every address on it answers 410 Gone. Its links are kept, and adding it again brings them back."
      : "This domain is still being added, and takes no links yet. If that lasts more than a few seconds, add it again."));
    refill(dns, current.dns && dnsCard(current.dns));
    refill(certificate, current.certificate && certificateCard(current.certificate, first.name, changed));
    fill(settings, active && settingsCard(current, names));
    files.element.hidden = !active;
    files.show(current);
  }

  show();
  keepFresh(signal, refresh, status.report);
  return [status.warning, h("header", { class: "page-header domain-header" }, div("", heading, asciiName(first)), actions), state, dns, certificate, settings, files.element];
}

/** @param {Domain} domain @param {Map<string, string>} names of owners */
function settingsCard(domain, names) {
  /** @param {string} url @param {string} page */
  const answer = (url, page) => url || (domain.files.some(({ name }) => name === page) ? `Your ${page}` : "The built-in page");
  return card([icon("globe"), "Settings"], div("card-body", h("dl", { class: "facts" },
    fact("Root", domain.root_url || (domain.name === "default" ? "Not set" : "The same as Not found")),
    fact("Not found", answer(domain.not_found_url, "404.html")),
    fact("Gone", answer(domain.gone_url, "410.html")),
    fact("Case of aliases", domain.ignore_case ? "Ignored" : "Must match"),
    fact("Who may use it", h("bdi", {}, whoMayUse(domain, names))))));
}
