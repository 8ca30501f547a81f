// What the ring page says in words about regions. It goes by their states, and not by their number,
// as they may have unequal shares of the replicas.
import { h } from "./dom.js";
import { bulletin, outageLag } from "./ringparts.js";
import { notice } from "./ui.js";

/** @param {RingStatus} ring */
export function regionNotices(ring) {
  const { node, region: own, regions = [] } = ring;
  const odd = regions.filter((region) => region.differing_settings?.length);
  return [
    regions.some(({ state }) => state !== "up") && outage(ring, regions),
    odd.length > 0 && bulletin("bad",
      h("p", {}, "Settings differ between regions, so a request’s result can depend on which region gets it."),
      h("ul", {}, odd.map(({ name, differing_settings: settings = [] }) =>
        h("li", {}, `${name} differs from ${node} in `, settings.map((setting, i) => [i > 0 && ", ", h("code", {}, `--${setting}`)]), ".")))),
    regions.map(({ name, state, journal_lag_seconds: lag }) => name !== own && state === "up" && lag > outageLag &&
      notice(`A node in ${name} is not keeping up with the journal. The console of that region names it.`)),
  ];
}

/** @param {RingStatus} ring @param {RingRegion[]} regions */
function outage({ node, region: own }, regions) {
  const [up, lagging, unreachable] = ["up", "lagging", "unreachable"].map((state) => regions.filter((region) => region.state === state));
  const paragraphs = [
    ...unreachable.map(({ name, error }) => `${name} is down, or cut off from ${node}: ${(error || "no answer").replace(/\.$/, "")}.`),
    ...lagging.map(({ name }) => `${name} is not keeping up with the journal: it has lost its own database, or a majority of all replicas.`),
    lagging.length > 0 && "A lagging region redirects the links that it holds, perhaps as they were before an edit. " +
      "With its own database it also generates links and counts clicks. Aliases, edits and the rest of the API fail there. It catches up by itself.",
    up.length > 0
      ? "The regions that are up carry on. While a region’s database is out of their reach, generated links that never left it answer 503, and exports and backups fail."
      : `No region that ${node} can reach has a majority of the replicas, so none of them appends to the journal.`,
  ];
  return bulletin(up.some(({ name }) => name === own) ? "warn" : "bad", paragraphs.map((text) => text && h("p", {}, text)));
}
