// The page on which admins watch the ring.
import { api, problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { compact, count, percent } from "./format.js";
import { memberTable } from "./members.js";
import { resizePreview } from "./resize.js";
import { drawRing, nodeHue } from "./ringdrawing.js";
import { badge, card, failure, figure, notice, pageHeader, skeleton } from "./ui.js";

const pollInterval = 1000;

/** @param {Visit} visit */
export function ringPage({ signal }) {
  const status = span("");
  const notices = div("stack");
  const figures = h("dl", { class: "card figures" });
  const drawing = div("drawing");
  const handovers = h("ul", { class: "handovers" });
  const members = memberTable();
  const preview = resizePreview(draw);
  const region = div("page-parts", skeleton());
  const parts = [notices, figures, div("ring-panels", h("section", { class: "card" }, drawing, handovers), card("Preview a resize", preview.element)), members.element];

  /** @type {Ring | undefined} */
  let ring;
  let drawn = "";
  let warned = "";
  let timer = 0;

  async function poll() {
    try {
      if (!ring || !document.hidden) show(await api("GET", "ring", { query: { owners: "true" } }));
    } catch (error) {
      fill(status, badge("Reconnecting", "warn"));
      if (!ring) return fill(region, failure(error, poll));
      warn([`${problem(error).message} This is the ring as it was last seen.`]);
    }
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || poll(), pollInterval);
  }

  /** A screen reader would repeat a notice that was put back every second. @param {string[]} texts */
  function warn(texts) {
    if (warned !== (warned = texts.join())) fill(notices, texts.map((text) => notice(text)));
  }

  /** @param {Ring} latest */
  function show(latest) {
    if (!ring) fill(region, parts);
    ring = latest;
    fill(status, badge("Live", "good live"));
    fill(figures, totals(ring));
    fill(handovers, ring.members.map(handover), !ring.members[0]?.address &&
      h("li", { class: "hint" }, "This node runs alone. To form a ring, start nodes with --cassandra, --cluster-listen and --join."));
    warn(warnings(ring));
    members.show(ring);
    preview.show(ring);
    draw();
  }

  function draw() {
    if (!ring) return;
    const picture = preview.picture() ?? livePicture(ring);
    // Drawing only what has changed keeps the streams flowing smoothly.
    if (drawn !== (drawn = JSON.stringify(picture))) fill(drawing, drawRing(picture));
  }

  poll();
  return [pageHeader("Ring", "Which node caches which links. The store holds them all.", status), region];
}

/** @param {Ring} ring @returns {import("./ringdrawing.js").Picture} */
function livePicture({ members }) {
  return {
    nodes: members.map((member) => {
      const { name, share, report } = member;
      const part = report ? Math.min(100, Math.round((100 * report.cache_bytes) / report.cache_capacity)) / 100 : 0;
      return { name, share, rim: [{ name, part }], flow: flow(member) };
    }),
    legend: "Each arc is a node’s share of the links. Its rim fills as its cache does.",
    figure: count(members.length),
    caption: members.length === 1 ? "node" : "nodes",
  };
}

/** @param {Member} member @returns {"in" | "out" | undefined} */
function flow({ state, weight, next_weight: next = weight }) {
  if (state === "joining" || next > weight) return "in";
  return state === "leaving" || next < weight ? "out" : undefined;
}

/** @param {Ring} ring */
function totals({ members }) {
  const reports = members.flatMap((member) => member.report ?? []);
  const sum = (/** @type {(report: (typeof reports)[0]) => number} */ of) => reports.reduce((total, report) => total + of(report), 0);
  const asked = sum((report) => (report.hit_ratio === null ? 0 : report.request_rate));
  return [
    figure("Active nodes", `${members.filter((member) => member.state === "active").length} of ${members.length}`),
    figure("Requests/s", count(sum((report) => report.request_rate))),
    figure("Hit ratio", asked ? percent(sum((report) => (report.hit_ratio ?? 0) * report.request_rate) / asked) : "–"),
    figure("Cached links", compact(sum((report) => report.cached_links))),
  ];
}

/** @param {Ring} ring */
function warnings({ agreed, members, dead, features = [] }) {
  const names = (/** @type {Member[]} */ list) => list.map((member) => member.name).join(", ");
  const silent = members.filter((member) => !member.report);
  return [
    !agreed && !members.some(flow) && "The nodes disagree about the ring. That costs cache hits, never correctness. If it lasts, check the network between them.",
    silent.length > 0 && `No answer from ${names(silent)}. The other nodes read those links from the store meanwhile.`,
    dead?.length && `Gone without draining: ${names(dead)}. Start a dead node again, or forget it below.`,
    ...features.map(({ name, held_back_by: by }) => by.length > 0 && `The feature ${name} is held back by ${by.join(", ")}, until every node is upgraded.`),
  ].filter((text) => typeof text === "string");
}

/** @param {Member} member */
function handover(member) {
  if (!flow(member)) return;
  const { links = 0, total = 0, waiting_for: before } = member.report?.handover ?? {};
  const change = member.state === "active" ? `going to weight ${member.next_weight}` : member.state;
  return h("li", { "--hue": nodeHue(member.name) },
    span("clip", h("strong", {}, member.name), ` is ${change}`),
    span("muted", before ? `waiting for ${before}` : `${count(links)} of ${count(total)} links handed over`),
    h("span", { class: "meter node", "--share": `${total ? (100 * links) / total : 0}%` }));
}
