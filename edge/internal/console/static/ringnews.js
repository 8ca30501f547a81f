// What the ring page says in words: what is wrong, what is under way, and what has ended.
import { div, h, span } from "./dom.js";
import { percent } from "./format.js";
import { nodeHue } from "./ringdrawing.js";
import { bulletin, flow, handedOver, isActive, outageLag, ringPageAt, withCount } from "./ringparts.js";
import { blank, notice } from "./ui.js";

const supervisor = "Stop its supervisor too, or it comes back.";

/** @param {{name: string}[]} members */
const names = (members) => members.map((member) => member.name).join(", ");

/** @param {RingStatus} ring */
export function notices(ring) {
  const { agreed, members, dead, left = [], features = [], differing_settings: settings = [], settings_unknown: unknown = [] } = ring;
  const silent = members.filter((member) => !member.report);
  const uncompared = members.filter((member) => member.report && unknown.includes(member.name));
  const storeless = members.filter((member) => member.report && member.report.journal_lag_seconds > outageLag);
  const warnings = [
    storeless.length > 0 && withoutStore(storeless, ring),
    !agreed && !members.some((member) => member.state === "leaving" || flow(member)) &&
      "The nodes disagree about the ring. That costs cache hits, never correctness. If it lasts, check the network between them.",
    silent.length > 0 && `No answer from ${names(silent)}. The other nodes read those links from the store meanwhile.`,
    ...members.map((member) => cutOff(member, silent)),
    dead.length > 0 && `Gone without draining: ${names(dead)}. Such a node has died, or the network has cut it off. It rejoins when it is started or reached again. If it is gone for good, forget it below.`,
    ...features.map(({ name, held_back_by: by }) => by.length > 0 && `The feature ${name} is held back by ${by.join(", ")}, until every node is upgraded.`),
  ];
  return [
    settings.length > 0 && differingSettings(settings),
    warnings.map((text) => text && notice(text)),
    unreachedSeeds(ring),
    uncompared.length > 0 && notice(`The settings of ${names(uncompared)} were not compared. That takes a release that reports them.`, ""),
    left.length > 0 && bulletin("good", left.map((member) => h("p", {}, `${member.name} has left the ring${withCount(member)} ${supervisor}`))),
  ];
}

/** A region that is cut off still reaches its own replicas, and has a notice of its own. @param {RingMember[]} members @param {RingStatus} ring */
function withoutStore(members, { region, regions = [] }) {
  if (!region) return `${names(members)} cannot reach the database, or it is very slow. Cached links keep redirecting. Other links, and any change, may fail until it answers.`;
  return !regions.some(({ name, state }) => name === region && state === "lagging") &&
    `${names(members)} cannot reach a majority of the database’s replicas, or they are very slow. Cached links keep redirecting. Other links, and any change, may fail until they answer.`;
}

/** Names a broken path between two members that both answer here. @param {RingMember} member @param {RingMember[]} silent */
function cutOff({ name, report }, silent) {
  const lost = report?.silent?.filter((peer) => !silent.some((member) => member.name === peer)) ?? [];
  return lost.length > 0 && `${name} cannot reach ${lost.join(", ")}, and reads those links from the store. If it lasts, check the network between them.`;
}

/** @param {RingSetting[]} settings */
function differingSettings(settings) {
  /** @param {RingSetting} setting */
  const who = ({ groups, odd }) => (odd.length
    ? `${odd.join(", ")} ${odd.length === 1 ? "differs" : "differ"} from the other nodes`
    : `one value on ${groups.map((group) => group.join(", ")).join("; another on ")}`);
  return bulletin("bad",
    h("p", {}, "Settings differ between nodes, so a request’s result can depend on which node gets it. Give every node the same flags and files, unless a change is being rolled out."),
    h("ul", {}, settings.map((setting) => h("li", {}, h("code", {}, `--${setting.name}`), `: ${who(setting)}.`))));
}

/** A seed that is missing matters little to a node that has found others. @param {RingStatus} ring */
function unreachedSeeds({ members }) {
  const faults = members.flatMap(({ name, report }) => (report?.unreached_seeds ?? []).map((seed) => ({ name, ...seed })));
  return faults.filter((fault, i) => faults.findIndex(({ address }) => address === fault.address) === i).map(({ address, error }) =>
    notice(`${names(faults.filter((fault) => fault.address === address))} cannot join the seed ${address}: ${error}. ` +
      "Check --join, that a node runs there, and that its gossip port and the port above it are open.", members.length > 1 ? "" : "warn"));
}

/** The line of a member that joins, leaves or changes its weight. @param {RingMember} member */
export function progress(member) {
  const { name, state, report } = member;
  const draining = state === "leaving" && !member.slots;
  if (!draining && !flow(member)) return;
  const handover = draining ? member.last_handover : report?.handover;
  const change = draining ? "finishing its requests" : state === "active" ? `going to weight ${member.next_weight}` : state;
  const part = draining ? 1 : handover?.total ? handover.links / handover.total : 0;
  return h("li", { "--hue": nodeHue(name) },
    span("", h("strong", {}, name), ` is ${change}`),
    span("muted", draining ? handover && handedOver(handover) : stage(member)),
    h("span", { class: "meter node", "--share": `${100 * part}%` }));
}

/** @param {RingMember} member */
function stage({ state, report }) {
  if (!report) return "no answer";
  if (report.handover?.waiting_for) return `waiting for ${report.handover.waiting_for}`;
  if (report.handover?.total) return handedOver(report.handover);
  return state === "joining" && !report.handover ? "not ready until it finds its ring" : "starting its hand-over";
}

/**
 * Says what a member has completed between two polls.
 * @param {RingMember} member @param {RingStatus} before @param {boolean} missed whether the page has ever seen it dead
 */
export function arrival(member, before, missed) {
  if (member.state !== "active" || flow(member)) return;
  const was = before.members.find(({ name }) => name === member.name);
  // One that was not seen joining may only have been cut off, and then has had no new hand-over.
  if (missed && !was) return `${member.name} is back in the ring.`;
  if (was?.state !== "active") return `${member.name} ${missed ? "is back in" : "has joined"} the ring${withCount(member)}`;
  if (was.weight !== member.weight) return `${member.name} has weight ${member.weight} and ${percent(member.share)} of the slots${withCount(member)}`;
}

/** Stands for the page once the node that served it has drained. @param {RingStatus} ring as it was last seen @param {RingMember} self */
export function farewell(ring, self) {
  const finished = self.state === "leaving" && !self.slots;
  const others = ring.members.filter((member) => member !== self && isActive(member));
  const ending = finished ? `Its drain is finished${withCount(self)}` : "It closed before it told how its drain ended, which the other nodes show.";
  const onward = others.length ? "It served this page, so open the console at another node. Behind a load balancer, this page carries on by itself." : "It was the last active node.";
  return h("div", { class: "card farewell", role: "status" },
    blank("drain", `${self.name} ${finished ? "has left the ring" : "has stopped serving"}`, `${ending} ${supervisor} ${onward}`,
      div("onward", others.slice(0, 6).map(({ name, report }) =>
        ringPageAt(report?.url) && h("a", { class: "button", href: ringPageAt(report?.url) }, `Open the console at ${name}`)))));
}
