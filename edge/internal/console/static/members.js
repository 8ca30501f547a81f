// The table of the ring's nodes, and what an admin can do to each.
import { api } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { bytes, count, percent } from "./format.js";
import { confirm, field, formDialog, select } from "./forms.js";
import { nodeHue } from "./ringdrawing.js";
import { isActive, journalLag, keepingFocus, nodeName, update, weights } from "./ringparts.js";
import { badge, button, cell, iconButton, table, toast } from "./ui.js";

const headings = ["Node", "State", "Weight", "Share", "Requests/s", "Hit ratio", "Cache", "Journal lag", ""];
const tones = { active: "good", joining: "accent", leaving: "warn", dead: "bad", left: "" };

/**
 * Rows are updated in place, so that a poll takes neither the focus nor a click.
 * @param {(drained?: string) => void} changed is called when the ring has taken an order
 */
export function memberTable(changed) {
  const body = h("tbody");
  const element = h("section", { class: "card results members", tabindex: -1, "aria-label": "Nodes" }, table(headings, body));
  /** @type {Map<string, ReturnType<typeof memberRow>>} */
  let rows = new Map();

  /** The button that opened a dialog may be gone by the time that it closes. @param {HTMLDialogElement} dialog */
  const returnFrom = (dialog) => dialog.addEventListener("close", () => element.contains(document.activeElement) || element.focus({ preventScroll: true }));

  return {
    element,
    /** @param {RingStatus} ring @param {boolean} [stale] whether it is only the last that was seen */
    show: (ring, stale) => keepingFocus(element, element, () => {
      const all = [...ring.members, ...ring.dead];
      const before = [...rows.keys()].join();
      rows = new Map(all.map((member) => [member.name, rows.get(member.name) ?? memberRow(member, changed, returnFrom)]));
      for (const member of all) rows.get(member.name)?.show(member, ring, stale);
      if ([...rows.keys()].join() !== before) fill(body, [...rows.values()].map((row) => row.element));
    }),
  };
}

/** @param {RingMember} member @param {(drained?: string) => void} changed @param {(dialog: HTMLDialogElement) => void} returnFrom */
function memberRow(member, changed, returnFrom) {
  const { name } = member;
  let serving = false;
  const forget = button("Forget", () => returnFrom(askToForget(member, changed)), { kind: "small", of: name });
  const drain = button("Drain", () => returnFrom(askToDrain(member, serving, changed)), { kind: "small", icon: "drain", of: name });
  const reweigh = iconButton(`Change the weight of ${name}`, "weight", () => returnFrom(askForWeight(member, changed)));
  const cells = headings.slice(0, -1).map((heading, i) => cell(i ? heading : ""));
  const actions = div("actions");
  let actionsFor = "";
  return {
    element: h("tr", {}, cells, cell("", actions)),
    /** @param {RingMember} now @param {RingStatus} ring @param {boolean} [stale] */
    show(now, ring, stale) {
      member = now;
      serving = name === ring.node;
      facts(now, stale).forEach((content, i) => update(cells[i], content || span("muted", "–")));
      // Draining the last node would stop the service, which takes hopring ring drain --force.
      const alone = !ring.members.some((other) => other.name !== name && isActive(other));
      if (actionsFor === (actionsFor = [now.state, alone].join())) return;
      fill(actions, now.state === "dead" ? forget : !alone && [now.state === "active" && reweigh, now.state !== "leaving" && drain]);
    },
  };
}

/** The content of a member's cells. @param {RingMember} member @param {boolean} [stale] @returns {Child[]} */
function facts(member, stale) {
  const { name, state, report } = member;
  const known = report || state === "dead" ? badge(state[0].toUpperCase() + state.slice(1), tones[state]) : badge("No answer", "bad");
  return [
    [nodeName(name), span("muted clip", [member.address, member.version].filter(Boolean).join(" · "))],
    stale ? badge("Unknown") : known,
    member.next_weight ? `${member.weight} → ${member.next_weight}` : String(member.weight),
    percent(member.share),
    report && count(report.request_rate),
    typeof report?.hit_ratio === "number" && percent(report.hit_ratio),
    report && [
      span("", bytes(report.cache_bytes), span("muted", ` of ${bytes(report.cache_capacity)}`)),
      h("span", { class: "meter node", "--hue": nodeHue(name), "--share": `${(100 * report.cache_bytes) / report.cache_capacity}%` }),
    ],
    report && journalLag(report.journal_lag_seconds),
  ];
}

/** @param {string} name */
const path = (name) => `ring/members/${encodeURIComponent(name)}`;

/** @param {RingMember} member @param {() => void} changed */
const askToForget = ({ name }, changed) =>
  confirm(`Forget ${name}?`, "It leaves the list of dead nodes. If it starts again, it joins as any new node does.", "Forget node", async () => {
    await api("DELETE", path(name));
    toast(`${name} is forgotten`);
    changed();
  });

/** @param {RingMember} member @param {boolean} serving whether it serves this page @param {(drained: string) => void} changed */
const askToDrain = ({ name }, serving, changed) =>
  confirm(`Drain ${name}?`,
    "It fails its readiness check, hands its cached links to the other nodes, finishes its requests and exits. It cannot be started again from here." +
    (serving ? " This node is serving the console, so at the end this page will point you to another." : ""), "Drain node", async () => {
      await api("POST", `${path(name)}/drain`);
      toast(`${name} is draining`);
      changed(name);
    });

/** @param {RingMember} member @param {() => void} changed */
function askForWeight({ name, weight, next_weight: next = weight }, changed) {
  const choice = select("weight", weights, String(next));
  async function submit() {
    await api("PUT", `${path(name)}/weight`, { body: { weight: Number(choice.value) } });
    toast(Number(choice.value) === next ? `${name} keeps weight ${next}` : `${name} is changing its weight`);
    changed();
  }
  return formDialog({ title: `Change the weight of ${name}`, action: "Change weight", submit },
    field("Weight", choice, "A node’s share follows its weight. Cached links move with their slots, so the store sees no rush."),
    h("p", { class: "prose" }, "The new weight lasts until the node restarts. To keep it, change the node’s ", h("code", {}, "--weight"), " too."));
}
