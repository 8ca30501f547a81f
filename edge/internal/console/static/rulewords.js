// What a link decides, in words.
import { country, dateTime, percent } from "./format.js";

/** @param {Partial<Link>} link */
export const decides = (link) =>
  Boolean(link.rules || link.split || link.nearest || link.starts_at || link.max_clicks || link.fallback_url || link.has_password || link.forward_path);

/** @param {Link} link */
export const notStarted = (link) => Date.parse(link.starts_at ?? "") > Date.now();

const languages = new Intl.DisplayNames("en", { type: "language", languageDisplay: "standard" });

/** @param {keyof Conditions} kind @param {string} term */
export function termName(kind, term) {
  if (term.toLowerCase() === "unknown") return "Unknown";
  if (kind === "country") return country(term.toUpperCase());
  try {
    return (kind === "language" && languages.of(term)) || term;
  } catch {
    return term; // half typed
  }
}

/** @param {number[]} weights */
export function shares(weights) {
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => (!weight ? "–" : weight / total < 0.001 ? `<${percent(0.001)}` : percent(weight / total)));
}

const either = new Intl.ListFormat("en", { type: "disjunction" });

/** As in "the system is iOS or Android, and the country is Germany". @param {Conditions} conditions */
export function conditionWords({ query = {}, from, until, ...lists }) {
  const named = /** @type {const} */ (["country", "language", "system", "device"]).map((kind) =>
    lists[kind] && `the ${kind} is ${either.format(lists[kind].map((term) => (term === "unknown" ? term : termName(kind, term))))}`);
  return [
    ...named,
    ...Object.entries(query).sort().map(([name, value]) => `the query has ${name}${value && `=${value}`}`),
    from && `it is ${dateTime(from)} or later`,
    until && `it is before ${dateTime(until)}`,
  ].filter(Boolean).join(", and ");
}

/** @param {{lat: number, lon: number}} place */
export const position = ({ lat, lon }) => `${Math.abs(lat)}° ${lat < 0 ? "S" : "N"}, ${Math.abs(lon)}° ${lon < 0 ? "W" : "E"}`;

/** In its grace, such a link still has its destination. An earlier release tells only by dropping that. @param {Link} link */
export const hasExpired = (link) => Boolean(link.expired) || !link.long_url;
