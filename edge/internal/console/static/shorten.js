// The form that makes a link, and the banner that shows the result.
import { aliasFields } from "./aliasfields.js";
import { Problem, problem } from "./api.js";
import { decideFields } from "./decidefields.js";
import { div, fill, h, icon, refill, span } from "./dom.js";
import { bare, dateTime } from "./format.js";
import { field, form, input, select, submitButton } from "./forms.js";
import { follow, readLink } from "./linkapi.js";
import { expiryField, optionFields, useText, withMends } from "./linkform.js";
import { domainOf, linkQuery } from "./linkid.js";
import { linkMaker } from "./linkmaker.js";
import { changeAtOnce, linksAddress, qrButton, shortName } from "./linkparts.js";
import { likelyAlias } from "./refusals.js";
import { button, copy, toast } from "./ui.js";
import { buildUTM } from "./utmbuilder.js";

/** @param {Visit} visit @param {import("./domainchoices.js").Choices} choices @param {() => unknown} listChanged is called when there is, or may be, a new link */
export function shortener({ me, signal }, choices, listChanged) {
  const url = input("long_url", { inputmode: "url", placeholder: "Paste a long URL", "aria-label": "Destination URL", autofocus: true });
  const where = aliasFields(me, choices);
  const { alias } = where;
  const strategy = select("strategy", [
    ["", "Shortest"], ["random", "Hard to guess"], ["hash", "The same for the same URL"], ["snowflake", "Ordered by time"],
  ]);
  const expiry = expiryField();
  const options = optionFields();
  const newDeciding = () => me.rules && decideFields(me.rules, url);
  let deciding = newDeciding();
  const decidingSlot = div("stack", deciding?.element);
  const result = h("div", { role: "status" });
  const make = linkMaker(me);

  async function submit() {
    // Pressing the button twice finds the form that the first press has emptied.
    if (!url.value && !alias.value && result.hasChildNodes()) return url.focus({ preventScroll: true });
    fill(result);
    if (!url.value.trim()) throw new Problem(400, "Paste the address that the short link should lead to", "long_url");
    const code = alias.value.trim() ? { custom_alias: alias.value.trim() } : { strategy: strategy.value || undefined };
    const asked = { long_url: url.value, expires_at: expiry.read(), ...options.read() };
    const decisions = Object.fromEntries(Object.entries(deciding?.read() ?? {}).filter(([, value]) => value));
    await choices.asked; // the key may not be allowed on the default domain
    const domain = domainOf({ domain: where.domain() }) || undefined;
    const body = { ...asked, ...decisions, ...code, domain };
    const link = await make(body, JSON.stringify({ ...body, expires_at: expiry.typed() })).catch((cause) => refused(cause, domain));
    if (signal.aborted) return tellElsewhere(link);
    element.reset();
    deciding = newDeciding();
    fill(decidingSlot, deciding?.element);
    expiry.show();
    where.show();
    const shown = banner(link, { ...asked, disabled: false }, signal);
    fill(result, shown.element);
    result.scrollIntoView({ block: "nearest" });
    shown.focus();
    listChanged();
  }

  /** @param {unknown} cause @param {string} [domain] @returns {Promise<never>} */
  async function refused(cause, domain) {
    const error = problem(cause);
    if (error.unsure) listChanged();
    throw error.field === "custom_alias" ? await aliasProblem(error, alias, domain) : withMends(error, url, expiry.mends);
  }

  const element = form("card shorten", submit,
    div("field", div("shorten-url", div("with-icon", icon("link"), url), submitButton("Shorten"))),
    div("pair where", where.elements, expiry.element),
    h("details", {},
      h("summary", {}, "More options", icon("chevron")),
      div("pair", options.title, options.tags, options.status, field("Kind of generated code", strategy)),
      div("row-actions", button("UTM parameters", () => buildUTM(url), { icon: "tag", kind: "small" })),
      options.forward, decidingSlot,
      div("row-actions shorten-again", submitButton("Shorten with these options"))));
  element.ariaLabel = "Shorten a URL";
  return [where.warning, element, result];
}

/** For a visitor who has left the page during the wait. @param {MadeLink} link */
function tellElsewhere({ short_url: url, existed, differs = [] }) {
  if (differs.length) toast(`You already had ${bare(url)}, which is not as you asked.`, "alert");
  else toast(`${existed ? "You already had" : "Shortened as"} ${bare(url)}`);
}

/** @param {Problem} error @param {HTMLInputElement} alias @param {string} [domain] */
async function aliasProblem({ status, detail, field: name }, alias, domain) {
  const code = alias.value.trim();
  // A reserved word is the alias's first part, which a number at its end would leave as it is.
  const other = likelyAlias(/reserved/.test(detail) ? code.replace("/", " ") : code);
  const mends = [...(other ? [useText(alias, other)] : []), { label: "Use a generated code", run: () => (alias.value = "") }];
  const link = status === 409 ? await readLink({ code, domain }).catch(() => undefined) : undefined;
  if (!link) return new Problem(status, detail, name, mends);
  const open = { label: "Open that link", leaves: true, run: () => (location.hash = linksAddress(linkQuery(link))) };
  return new Problem(status, `“${code}” is taken by a link ${link.long_url ? `to ${bare(link.long_url).replace(/^(.{80}).+/, "$1…")}` : "that has expired"}`, name, [...mends, open]);
}

/** @type {Partial<Record<keyof Link, (link: Link) => string>>} */
const states = {
  disabled: () => "It is disabled, so it does not redirect.",
  title: ({ title }) => (title ? `Its title is “${title}”.` : "It has no title."),
  tags: ({ tags }) => (tags.length ? `It is tagged “${tags.join("”, “")}”.` : "It has no tags."),
  expires_at: ({ expires_at: at }) => (at ? `It expires on ${dateTime(at)}.` : "It never expires."),
  redirect_status: (link) => `It redirects with status ${link.redirect_status}.`,
  forward_query: (link) => `It ${link.forward_query ? "passes" : "does not pass"} the visitor’s query string on.`,
};

/** It lasts only as long as the link, and says when that does not redirect. @param {MadeLink} made @param {Partial<Link>} asked @param {AbortSignal} signal */
function banner(made, asked, signal) {
  const element = h("div", { tabindex: -1 });
  const copyIt = button("Copy", () => copy(made.short_url), { icon: "copy" });
  // People press Enter twice to shorten and copy, which must not change a link that was there.
  const focus = () => (copyIt.matches(".primary") ? copyIt : element).focus();

  /** @param {Link} [link] */
  function show(link) {
    if (!link?.long_url || link.expired) return element.remove();
    const unchanged = (made.differs ?? []).filter((name) => name !== "disabled" && String(link[name]) === String(made[name]));
    const differs = [...(link.disabled ? /** @type {const} */ (["disabled"]) : []), ...unchanged];
    const enable = link.disabled && button("Enable it", () => changeAtOnce(link, { disabled: false }, "enabled"), { kind: "primary" });
    const match = unchanged.length > 0 && button(link.disabled ? "Enable it and use my options" : "Use my options",
      () => changeAtOnce(link, Object.fromEntries(differs.map((name) => [name, asked[name]])), "saved"), { kind: enable ? "" : "primary" });
    const hadFocus = element.contains(document.activeElement);
    element.className = `created ${differs.length ? "warn" : "good"}`;
    copyIt.classList.toggle("primary", !differs.length);
    refill(element,
      span("created-icon", icon(differs.length ? "alert" : "check")), div("short", shortName(link)), div("actions", qrButton(link), copyIt),
      (made.existed || link.disabled) && div("created-note",
        made.existed && h("p", {}, `You already had a short link for this address, so no new one was made.${differs.length ? " It is not as you asked:" : ""}`),
        h("ul", {}, differs.map((name) => h("li", {}, states[name]?.(link) ?? `Its ${name} is different.`))),
        (enable || match) && div("mends", enable, match)));
    if (hadFocus) focus();
  }

  follow(made, signal, show);
  show(made);
  return { element, focus };
}
