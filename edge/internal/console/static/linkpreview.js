// The panel that asks the server where a visitor would go.
import { api } from "./api.js";
import { advisory, blockedInWords } from "./blocked.js";
import { div, fill, h, icon, refill } from "./dom.js";
import { field, form, input, select, submitButton } from "./forms.js";
import { linkQuery } from "./linkid.js";
import { destination } from "./linkparts.js";
import { position, termName } from "./rulewords.js";
import { card } from "./ui.js";
import { readDegrees, timeInput } from "./values.js";

/** @type {Record<string, string>} */
const closures = {
  not_started: "The link has not started", expired: "The link has expired", used_up: "The link is used up", disabled: "The link is disabled, or its domain was removed",
  blocked: "This visitor’s destination is blocked", bad_path: "The path leads outside the link",
};

/** @param {Preview} preview */
function verdict({ outcome, long_url: url, chosen_by: by = "", index = 0, asks_password: asks, blocked, visitor }) {
  const chooser = { rules: `Rule ${index + 1} matches`, split: `The split picks its destination ${index + 1}`, nearest: `Place ${index + 1} is the nearest` }[by];
  const text = outcome === "redirect"
    ? `${chooser ?? "The link’s own destination applies"}. ${asks ? "After entering the password, the" : "The"} visitor goes to:`
    : `${closures[outcome] ?? "The link is closed"}, so the visitor ${url ? "goes to the fallback:" : "is turned away."}`;
  const known = /** @type {const} */ (["country", "language", "system", "device"]).flatMap((kind) => (visitor[kind] === "unknown" ? [] : termName(kind, visitor[kind])));
  if (visitor.lat !== undefined && visitor.lon !== undefined) known.push(position({ lat: visitor.lat, lon: visitor.lon }));
  return div(`verdict ${outcome === "redirect" ? "good" : "warn"}`, h("p", {}, text), url && destination({ long_url: url }),
    blocked && [h("p", { class: "prose" }, blockedInWords(blocked)), blocked.threats && div("mends", advisory(blocked))],
    h("p", { class: "hint" }, known.length ? `The visitor: ${known.join(" · ")}` : "Nothing is known of the visitor."));
}

/** The names of the fields that can change where a link leads. @param {Link} link */
function asksAbout(link) {
  const conditions = link.rules?.flatMap((rule) => Object.keys(rule.if)) ?? [];
  return [
    conditions.map((kind) => (kind === "from" || kind === "until" ? "at" : kind)),
    link.nearest && ["lat", "lon"], link.split && ["address", "user_agent"],
    (link.starts_at || link.expires_at) && "at", link.forward_query && "query", link.forward_path && "path",
  ].flat();
}

/** @param {RuleTerms} terms @param {LinkID} id @param {AbortSignal} signal */
export function previewPanel(terms, id, signal) {
  /** @param {string} name @param {string} example */
  const text = (name, example) => input(name, { placeholder: `e.g. ${example}` });
  /** @param {string} name @param {string[]} names */
  const oneOf = (name, names) => select(name, ["", ...names.filter((term) => term !== "unknown")].map((term) => [term, term || "Not given"]));
  const [time, lat, lon, path] = [timeInput("at"), text("lat", "52.52"), text("lon", "13.40"), text("path", "/setup/linux")];
  const fields = Object.entries({
    Country: text("country", "DE"), Language: text("language", "pt-BR"), System: oneOf("system", terms.systems), Device: oneOf("device", terms.devices),
    Latitude: lat, Longitude: lon, "IP address": text("address", "203.0.113.7"), "User agent": text("user_agent", "Mozilla/5.0 …"),
    Query: text("query", "utm_source=mail"), "Path after the code": path, "Time, if not now": time.control,
  }).map(([label, control]) => ({ control, element: field(label, control) }));
  const [main, rest] = [div("visitor"), div("visitor")];
  const result = h("div", { role: "status" });
  /** Counts the changes that make an answer outdated. */
  let changes = 0;
  let version = 0;

  function outdate() {
    changes++;
    fill(result);
  }

  async function submit() {
    outdate();
    const asked = changes;
    const query = Object.fromEntries(fields.filter(({ element }) => element.isConnected).map(({ control }) => [control.name, control.value.trim()]));
    if (query.at || time.control.validity.badInput) query.at = time.read();
    if (query.lat || query.lon) [query.lat, query.lon] = [lat, lon].map((control) => String(readDegrees(control)));
    const preview = await api("GET", "preview", { query: { ...query, ...linkQuery(id) }, signal });
    if (asked !== changes) return;
    fill(result, verdict(preview));
    result.scrollIntoView({ block: "nearest" });
  }

  const body = form("card-body stack", submit, main,
    h("details", {}, h("summary", {}, "More about the visitor", icon("chevron")), rest),
    div("row-actions", submitButton("Show where", ""), h("span", { class: "hint" }, "This spends no click.")), result);
  body.addEventListener("input", outdate);
  return {
    element: card([icon("user"), "Where would a visitor go?"], body),
    /** Puts first what the link asks about. @param {Link} link */
    show(link) {
      if (version === (version = link.version)) return;
      const asked = asksAbout(link);
      const offered = fields.filter(({ control }) => control !== path || link.forward_path);
      refill(main, offered.map(({ control, element }) => asked.includes(control.name) && element));
      refill(rest, offered.map(({ control, element }) => !asked.includes(control.name) && element));
      outdate();
    },
  };
}
