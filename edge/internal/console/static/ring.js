// The page on which admins watch the ring.
/// <reference path="../ring.d.ts" />
import { api, problem } from "./api.js";
import { div, h, span } from "./dom.js";
import { compact, count, hour, percent } from "./format.js";
import { memberTable } from "./members.js";
import { regionNotices } from "./regionnews.js";
import { regionTable } from "./regions.js";
import { resizePreview } from "./resize.js";
import { drawRing } from "./ringdrawing.js";
import { arrival, farewell, notices, progress } from "./ringnews.js";
import { flow, isActive, keepingFocus, update } from "./ringparts.js";
import { badge, card, failure, figure, notice, pageHeader, skeleton, toast } from "./ui.js";

// In milliseconds. A node that drains itself is asked more often, to hear how that ended before it
// closes. No node waits as long as overdue for a peer, so one that takes longer is itself in trouble.
const pollInterval = 1000;
const drainPollInterval = 100;
const overdue = 2000;

/** @param {Visit} visit */
export function ringPage({ signal }) {
  const status = span("");
  const region = h("div", { class: "page-parts ring-page", tabindex: -1 }, skeleton());
  const view = ringView((drained) => {
    leaving ||= drained === ring?.node;
    poll();
  });

  /** @type {RingStatus | undefined} */
  let ring;
  let seenAt = "";
  let leaving = false; // whether the node that answers has begun to drain
  let latest = 0;

  async function poll() {
    const mine = ++latest;
    const late = setTimeout(() => mine === latest && showStale("No answer", `${ring?.node} is not answering. It may be frozen, overloaded or cut off.`), overdue);
    // A hidden tab would miss the end of the drain.
    const outcome = (!ring || leaving || !document.hidden) && await api("GET", "ring", { query: { owners: "true" } }).catch(problem);
    clearTimeout(late);
    if (mine !== latest) return;
    if (outcome instanceof Error) showFailure(outcome);
    else if (outcome) show(outcome);
    setTimeout(() => signal.aborted || mine !== latest || poll(), leaving && !(outcome instanceof Error) ? drainPollInterval : pollInterval);
  }

  /** @param {Child} content */
  const replace = (content) => keepingFocus(region, region, () => update(region, content));

  /** @param {RingStatus} now */
  function show(now) {
    if (!view.element.isConnected) replace(view.element);
    // A load balancer may turn to another region, whose nodes are no new arrivals.
    view.show(now, ring?.region === now.region ? ring : undefined);
    ring = now;
    seenAt = new Date().toISOString();
    leaving = serving(now)?.state === "leaving";
    update(status, badge("Live", "good live"));
  }

  /** @param {string} label @param {string} cause */
  function showStale(label, cause) {
    if (!ring || !view.element.isConnected) return;
    update(status, badge(label, "warn"));
    view.showStale(ring, `${cause} This is the ring as it was last seen, at ${hour(seenAt)}.`);
  }

  /** @param {Error} error */
  function showFailure(error) {
    const self = leaving && ring && serving(ring);
    if (ring && !self) return showStale("Reconnecting", error.message);
    update(status, self ? badge("Stopped") : badge("Reconnecting", "warn"));
    replace(ring && self ? farewell(ring, self) : failure(error, poll));
  }

  poll();
  return [pageHeader("Ring", "Which node caches which links. The store holds them all.", status), region];
}

/** @param {RingStatus} ring */
const serving = (ring) => ring.members.find((member) => member.name === ring.node);

/** @param {(drained?: string) => void} changed is called when the ring has taken an order */
function ringView(changed) {
  const words = div("stack");
  const regions = regionTable();
  const figures = h("dl", { class: "card figures" });
  const drawing = div("drawing");
  const handovers = h("ul", { class: "handovers" });
  const members = memberTable(changed);
  const preview = resizePreview(draw);
  const element = div("page-parts", words, regions.element, figures,
    div("ring-panels", h("section", { class: "card" }, drawing, handovers), card("Preview a resize", preview.element)), members.element);
  /** What each member has completed while the page was open. @type {Map<string, string>} */
  const arrivals = new Map();
  /** Who has been dead while the page was open. @type {Set<string>} */
  const missed = new Set();
  /** @type {import("./ringdrawing.js").Picture} */
  let live;

  function draw() {
    update(drawing, drawRing(preview.picture() ?? live));
  }

  /** @param {RingMember} member @param {RingStatus} [before] */
  function line(member, before) {
    const news = before && arrival(member, before, missed.has(member.name));
    if (news) arrivals.set(member.name, news);
    return progress(member) ?? (isActive(member) && arrivals.has(member.name) && h("li", { class: "arrived" }, arrivals.get(member.name)));
  }

  return {
    element,
    /** @param {RingStatus} ring @param {RingStatus} [before] */
    show(ring, before) {
      element.classList.remove("stale");
      for (const { name } of ring.dead) missed.add(name);
      // A new weight or a new neighbour outdates the share that an earlier line gave.
      if (String(before?.owners) !== String(ring.owners)) arrivals.clear();
      update(words, regionNotices(ring), notices(ring));
      regions.show(ring);
      // Whoever drained a node is at the foot of the page, far from its notice.
      for (const { name } of ring.left ?? []) if (before?.members.some((member) => member.name === name)) toast(`${name} has left the ring`);
      update(figures, totals(ring).map(([label, value]) => figure(label, value)));
      update(handovers, ring.members.map((member) => line(member, before)), !ring.members[0]?.address &&
        h("li", { class: "hint" }, "This node runs alone. To form a ring, start nodes with --cassandra, --cluster-listen and --join."));
      members.show(ring);
      live = livePicture(ring);
      preview.show(ring);
      draw();
    },
    /** @param {RingStatus} ring @param {string} why */
    showStale(ring, why) {
      element.classList.add("stale");
      update(words, notice(why));
      update(figures, totals(ring).map(([label]) => figure(label, "–")));
      regions.show(ring, true);
      members.show(ring, true);
    },
  };
}

/** @param {RingStatus} ring @returns {import("./ringdrawing.js").Picture} */
function livePicture({ members }) {
  return {
    nodes: members.map((member) => {
      const { name, share, report } = member;
      const part = report ? Math.min(100, Math.round((100 * report.cache_bytes) / report.cache_capacity)) / 100 : 0;
      return { name, share, rim: [{ name, part }], flow: flow(member), silent: !report };
    }),
    legend: "Each arc is a node’s share of the links. Its rim fills as its cache does.",
    figure: count(members.length),
    caption: members.length === 1 ? "node" : "nodes",
  };
}

/** @param {RingStatus} ring */
function totals({ members, dead, hit_ratio: hits }) {
  const sum = (/** @type {"request_rate" | "cached_links"} */ of) => members.reduce((total, { report }) => total + (report?.[of] ?? 0), 0);
  return [
    ["Active nodes", `${members.filter(isActive).length} of ${members.length + dead.length}`],
    ["Requests/s", count(sum("request_rate"))],
    ["Hit ratio", typeof hits === "number" ? percent(hits) : "–"],
    ["Cached links", compact(sum("cached_links"))],
  ];
}
