// The card that says where a link sends its visitors, in the order in which it decides.
import { div, h, icon, span } from "./dom.js";
import { dateTime, plural } from "./format.js";
import { destination } from "./linkparts.js";
import { conditionWords, position, shares } from "./rulewords.js";
import { card } from "./ui.js";

/** @param {string} label @param {string} text @param {string} [url] */
const step = (label, text, url) => h("li", {}, span("step", label), div("link-text", h("p", {}, text), url && destination({ long_url: url })));

/** @param {Link} link */
function choices({ rules = [], split, nearest, long_url: url }) {
  const others = rules.length ? "the other visitors" : "visitors";
  const parts = shares(split?.map(({ weight }) => weight) ?? []);
  return [
    rules.map((rule, i) => step(`Rule ${i + 1}`, `If ${conditionWords(rule.if)}`, rule.long_url)),
    split?.map((share, i) => step(`Split ${i + 1}`, `${parts[i]} of ${others}`, share.long_url)),
    nearest?.map((place, i) => step(`Place ${i + 1}`, `If nearest to ${position(place)}`, place.long_url)),
    url && !split && step(rules.length || nearest ? "Otherwise" : "Destination", nearest ? "If the visitor’s position is unknown" : rules.length ? "Everyone else" : "Everyone", url),
  ];
}

/** @param {Link} link */
export function routesCard(link) {
  const { starts_at: start, max_clicks: limit, fallback_url: fallback } = link;
  const closed = new Intl.ListFormat("en", { type: "disjunction" })
    .format([start && "before the start", link.expires_at && "after the expiry", limit && "after the last click"].flatMap((when) => when || []));
  const list = h("ol", { class: "steps", "aria-label": "Where visitors go" },
    start && step("Start", `It is open from ${dateTime(start)}`),
    choices(link),
    link.forward_path && step("Path", "Whatever follows the code is added to the destination’s path"),
    link.has_password && step("Password", "Visitors must enter it first"),
    limit !== undefined && step("Limit", `It closes after ${plural(limit, "click")}`),
    fallback && step("Fallback", closed ? closed[0].toUpperCase() + closed.slice(1) : "Not used, as the link has no start, expiry or click limit", fallback));
  if (list.children.length > 12) list.tabIndex = 0; // it then scrolls
  return card([icon("split"), "Where visitors go"], list);
}
