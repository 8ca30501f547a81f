// One link's page: its settings and its clicks, both kept up to date.
import { isAdmin, mayChange, seesAll } from "./access.js";
import { blockedNotice } from "./blocked.js";
import { div, fill, h, refill } from "./dom.js";
import { count, dateTime, plural } from "./format.js";
import { freshness } from "./freshness.js";
import { follow, readLink } from "./linkapi.js";
import { editLink, expiredOn } from "./linkedit.js";
import { healthFacts, healthNotice } from "./linkhealth.js";
import { historyCard } from "./linkhistory.js";
import { linkIn } from "./linkid.js";
import { avatar, closedBadge, decisionBadges, destination, linkActions, linksAddress, qrButton, shortName, tagChip, toggleLink } from "./linkparts.js";
import { previewPanel } from "./linkpreview.js";
import { routesCard } from "./linkroutes.js";
import { statistics } from "./linkstats.js";
import { readOwners } from "./owners.js";
import { backLink, goBack } from "./place.js";
import { decides, hasExpired, notStarted } from "./rulewords.js";
import { badge, blank, button, copyButton, fact, keepFresh, loader, menu, notice } from "./ui.js";

const noSuchLink = () => blank("search", "There is no such link", "It may have been deleted, or belong to someone else. Go back to the list to find yours.");

/** @param {Visit} visit */
export function linkPage(visit) {
  const region = div("page-parts");
  loader(region, async (loaded) => {
    const link = await readLink(linkIn(visit.query), loaded);
    if (!link) return noSuchLink();
    const deleted = new AbortController();
    const signal = AbortSignal.any([loaded, deleted.signal]);
    follow(link, signal, (latest) => {
      if (latest) return;
      deleted.abort();
      refill(region, noSuchLink());
    });

    const status = freshness("the link");
    const clicks = statistics(link, { ...visit, signal }, status.badge);
    keepFresh(signal, async () => (await readLink(link, signal)) && clicks.refresh(), status.report);
    return [status.warning, summary(link, { ...visit, signal }, () => loaded.aborted || goBack()), clicks.element, link.updated_at && historyCard(link, signal)];
  }, visit.signal)();
  return [backLink(), region];
}

/** Says why a link does not redirect, if it does not. @param {Link} link @param {HTMLElement} stays takes the focus, as the notice will go @param {() => unknown} edit */
function stopped(link, stays, edit) {
  /** @param {string} told */
  const fate = (told) => (link.fallback_url && !link.disabled ? "go to its fallback" : `are told that it is ${told}`);
  /** @param {string} text @param {string} label @param {() => unknown} mend */
  const explain = (text, label, mend, told = "gone") => notice(`${text}, so visitors ${fate(told)}.`, "warn", mayChange(link) && div("mends", button(label, () => {
    stays.focus();
    mend();
  }, { kind: "small" })));
  if (link.domain_removed) return notice("This link’s domain was removed, so visitors are told that it is gone. An admin can add the domain again.", "warn");
  if (hasExpired(link)) return explain(expiredOn(link), "Bring it back", edit);
  if (link.disabled) return explain("This link is disabled", "Enable it", () => toggleLink(link));
  if (link.starts_at && notStarted(link)) return explain(`This link does not start until ${dateTime(link.starts_at)}`, "Change the start", edit, "not open yet");
  return link.clicks_left === 0 && explain(`This link has had its ${plural(link.max_clicks ?? 0, "click")}`, "Raise the limit", edit);
}

/** @param {Link} first @param {Visit} visit @param {() => unknown} deleted */
function summary(first, { me, signal }, deleted) {
  let current = first;
  const heading = div("link-heading");
  const state = div("stack");
  const facts = h("dl", { class: "facts" });
  const openEditor = () => editLink(current, me.rules);
  const edit = button("Edit", openEditor, { icon: "edit" });
  const routes = div("stack");
  const preview = me.rules && previewPanel(me.rules, first, signal);
  const decision = div("decision", routes, preview?.element);
  const actions = div("actions");
  const changes = [edit, menu("More actions", () => linkActions(current, me.rules, deleted).slice(2))];
  const qr = qrButton(first);
  const ownerName = h("bdi", {});
  const owner = seesAll() ? h("a", { class: "plain-link", title: "Show this owner’s links" }, ownerName) : ownerName;
  /** @type {Map<string, string>} */
  let names = new Map();
  function showOwner() {
    fill(ownerName, names.get(current.owner) ?? current.owner);
    if (owner instanceof HTMLAnchorElement) owner.href = linksAddress({ owner: current.owner });
  }
  readOwners(me, signal).then((read) => {
    names = read;
    showOwner();
  });

  /** @param {Link} [link] */
  function show(link) {
    if (!link) return;
    // A click must not scroll the list of destinations back.
    if (link === first || link.version !== current.version || link.long_url !== current.long_url) refill(routes, routesCard(link));
    if (link === first || link.locked !== current.locked) refill(actions, qr, mayChange(link) && changes);
    current = link;
    showOwner();
    decision.hidden = !decides(link);
    preview?.show(link);
    refill(heading, avatar(link), div("link-text",
      div("line", h("h1", { class: "short" }, shortName(link)), copyButton("Copy the short link", link.short_url)),
      destination(link)));
    if (state.contains(document.activeElement)) edit.focus();
    fill(state, blockedNotice(link, mayChange(link) && openEditor), stopped(link, edit, openEditor), healthNotice(link),
      link.locked && notice(isAdmin() ? "This link is locked, so its owner cannot change it." : "An admin has locked this link, so only an admin can change it."));
    refill(facts,
      fact("Status", [closedBadge(link) ?? badge("Active", "good"), decisionBadges(link)]),
      healthFacts(link),
      fact("Clicks left", link.clicks_left !== undefined && `${count(link.clicks_left)} of ${count(link.max_clicks ?? 0)}`),
      fact("Title", link.title && h("bdi", {}, link.title)),
      fact("Created", dateTime(link.created_at)),
      fact(hasExpired(link) ? "Expired" : "Expires", link.expires_at ? dateTime(link.expires_at) : "Never"),
      fact("Redirect", `${link.redirect_status}${link.forward_query ? ", with the query" : ""}`),
      fact("Owner", owner),
      fact("Tags", link.tags.length > 0 && link.tags.map(tagChip)));
  }

  follow(first, signal, show);
  show(first);
  return [
    h("header", { class: "page-header" }, heading, actions),
    state,
    facts,
    decision,
  ];
}
