// The frame around the pages, and the way from an address to a page.
import { accessInWords, admit } from "./access.js";
import { activityPage } from "./activity.js";
import { api, problem } from "./api.js";
import { auditPage } from "./audit.js";
import { blocklistPage } from "./blocklist.js";
import { div, fill, h, icon, span } from "./dom.js";
import { domainPage } from "./domain.js";
import { domainsPage } from "./domains.js";
import { keysPage } from "./keys.js";
import { linkPage } from "./link.js";
import { linkIn, linkLabel } from "./linkid.js";
import { linksPage } from "./links.js";
import { navigation } from "./navigation.js";
import { ownersPage } from "./ownerspage.js";
import { arrive } from "./place.js";
import { returnFromProvider } from "./provider.js";
import { ownScript } from "./punycode.js";
import { ringPage } from "./ring.js";
import { session } from "./session.js";
import { signInPage } from "./signin.js";
import { topPage } from "./top.js";
import { totalsPage } from "./totals.js";
import { blank, iconButton, loader, notice, skeleton, toast } from "./ui.js";
import { webhooksPage } from "./webhooks.js";

// A phone shows the first four that a user may see, and the rest under More.
/** @type {{path: string, title: string, icon: IconName, page: (visit: Visit) => Child, admin?: boolean}[]} */
const sections = [
  { path: "links", title: "Links", icon: "link", page: linksPage },
  { path: "top", title: "Top links", icon: "chart", page: topPage },
  { path: "activity", title: "Activity", icon: "activity", page: activityPage },
  { path: "domains", title: "Domains", icon: "globe", page: domainsPage, admin: true },
  { path: "blocklist", title: "Blocklist", icon: "ban", page: blocklistPage, admin: true },
  { path: "webhooks", title: "Webhooks", icon: "webhook", page: webhooksPage },
  { path: "keys", title: "API keys", icon: "key", page: keysPage, admin: true },
  { path: "owners", title: "Owners", icon: "user", page: ownersPage, admin: true },
  { path: "ring", title: "Ring", icon: "ring", page: ringPage, admin: true },
  { path: "changes", title: "Changes", icon: "clock", page: auditPage, admin: true },
];

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const main = h("main", { tabindex: -1 });
const nav = navigation();
/** @type {Me | undefined} */
let me;
let visit = new AbortController();

function leave() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** The page of one link, at #/links?code=CODE&domain=NAME, or of one domain. @param {string} path @param {URLSearchParams} query */
function itemAt(path, query) {
  const name = query.get("name");
  if (path === "links" && query.get("code")) return { page: linkPage, title: linkLabel(linkIn(query)).replace(/^\//, "") };
  if (path === "links" && query.get("view") === "totals") return { page: totalsPage, title: "Total clicks" };
  if (path === "domains" && name) return { page: domainPage, title: ownScript(name) };
}

// Addresses are #/SECTION?QUERY.
function route() {
  if (!me) return;
  leave();
  const [path, search] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  const query = new URLSearchParams(search);
  const allowed = sections.filter((section) => !section.admin || me?.role === "admin");
  const current = allowed.find((section) => section.path === (path || "links"));
  nav.show(allowed, current);

  const item = current && itemAt(current.path, query);
  arrive(item ? undefined : current?.title);
  document.title = `${(item ?? current)?.title ?? "Not found"} · hopring`;
  const paused = me.read_only && notice("This node is read-only, so changes to links, keys and domains are refused for now. Redirects go on.");
  fill(main, div("page", paused, (item ?? current)?.page({ me, query, signal: visit.signal }) ??
    blank("search", "There is no such page", "The address may be mistyped, or the page may be for admins only.",
      h("a", { class: "button", href: "#/links" }, "Go to your links"))));
  scrollTo(0, 0);
  (/** @type {HTMLElement | null} */ (matchMedia("(hover: hover)").matches ? main.querySelector("[autofocus]") : null) ?? main).focus({ preventScroll: true });
}

const themeName = "hopring-theme";

function themeButton() {
  const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  const otherTheme = () => ((localStorage.getItem(themeName) ?? systemTheme()) === "dark" ? "light" : "dark");
  const element = iconButton("Switch between light and dark", "moon", () => {
    // Going back to the system's theme means following it again.
    if (otherTheme() === systemTheme()) localStorage.removeItem(themeName);
    else localStorage.setItem(themeName, otherTheme());
    applyTheme();
    show();
  });
  const show = () => fill(element, icon(otherTheme() === "dark" ? "moon" : "sun"));
  show();
  return element;
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(themeName) ?? "";
}

/** The browser forgets first, so that a slow server leaves nobody signed in at it. */
function signOut() {
  const key = session.fromProvider() && session.key();
  session.end();
  if (!key) return;
  api("DELETE", "session", { key }).catch((error) => problem(error).status === 401 ||
    toast(`This browser has forgotten your session, but the server may not have ended it, so a copy could work until it expires. ${problem(error).message}`, "alert"));
}

/** @param {Me} who */
function enter(who) {
  me = admit(who);
  fill(app,
    h("button", { class: "button skip", onclick: () => main.focus() }, "Skip to the content"),
    h("aside", {},
      h("a", { class: "brand", href: "#/links" }, h("img", { src: "logo.svg", alt: "" }), "hopring"),
      nav.element,
      div("account",
        div("who", span("name clip", who.name || who.id), span("muted", accessInWords())),
        themeButton(), iconButton("Sign out", "signOut", signOut))),
    main);
  route();
}

/** Shows the console to whoever is signed in. @param {string} [reason] why nobody is @param {(who: Me) => void} [greet] */
function start(reason, greet) {
  me = undefined;
  leave();
  document.getElementById("toasts")?.replaceChildren();
  if (!session.key()) {
    document.title = "Sign in · hopring";
    fill(app, signInPage(enter, reason));
    return app.querySelector("input")?.focus();
  }
  const region = div("starting");
  fill(app, h("main", { class: "alone" }, region));
  loader(region, async (signal) => {
    const who = await api("GET", "me", { signal });
    enter(who);
    greet?.(who);
    return undefined;
  }, visit.signal)();
}

// The second half of a double click would land on whatever the first half has put in its place.
for (const type of /** @type {const} */ (["mousedown", "click"])) {
  addEventListener(type, (event) => {
    if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest("button, a"))) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

addEventListener("hashchange", route);
addEventListener("session", (event) =>
  start(/** @type {CustomEvent} */ (event).detail ?? undefined, (who) => toast(`Signed in as ${who.name || who.id}, as in your other tab`)));
applyTheme();
const returning = returnFromProvider();
if (returning) {
  fill(app, h("main", { class: "alone" }, div("starting", skeleton())));
  returning.then(() => start(), (error) => start(problem(error).message));
} else {
  start();
}
