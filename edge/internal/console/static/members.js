// The table of the ring's nodes, and what an admin can do to each.
import { api } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { bytes, count, percent } from "./format.js";
import { confirm, field, formDialog, select } from "./forms.js";
import { nodeHue } from "./ringdrawing.js";
import { badge, button, cell, iconButton, table, toast } from "./ui.js";

const headings = ["Node", "State", "Weight", "Share", "Requests/s", "Hit ratio", "Cache", "Journal lag", ""];
const tones = { active: "good", joining: "accent", leaving: "warn", dead: "bad" };

/** @type {[string, string][]} */
export const weights = Array.from({ length: 16 }, (_, i) => [String(i + 1), `Weight ${i + 1}`]);

/** @param {string} name */
export const nodeName = (name) => span("node-name", h("i", { "--hue": nodeHue(name) }), h("bdi", { class: "name clip", title: name }, name));

/** Rows are updated in place, so that a poll takes neither the focus nor a click. */
export function memberTable() {
  const body = h("tbody");
  /** @type {Map<string, ReturnType<typeof memberRow>>} */
  let rows = new Map();
  return {
    element: div("card results members", table(headings, body)),
    /** @param {Ring} ring */
    show(ring) {
      const all = [...ring.members, ...(ring.dead ?? [])];
      const before = [...rows.keys()].join();
      rows = new Map(all.map((member) => [member.name, rows.get(member.name) ?? memberRow()]));
      for (const member of all) rows.get(member.name)?.show(member, ring);
      if ([...rows.keys()].join() !== before) fill(body, [...rows.values()].map((row) => row.element));
    },
  };
}

function memberRow() {
  const cells = headings.map((heading, i) => cell(i ? heading : ""));
  let actionsFor = "";
  return {
    element: h("tr", {}, cells),
    /** @param {Member} member @param {Ring} ring */
    show(member, ring) {
      const { name, state, report } = member;
      [
        [nodeName(name), span("muted clip", [member.address, member.version].filter(Boolean).join(" · "))],
        report || state === "dead" ? badge(state[0].toUpperCase() + state.slice(1), tones[state]) : badge("No answer", "bad"),
        member.next_weight ? `${member.weight} → ${member.next_weight}` : String(member.weight),
        percent(member.share),
        report && count(report.request_rate),
        typeof report?.hit_ratio === "number" && percent(report.hit_ratio),
        report && [
          span("", bytes(report.cache_bytes), span("muted", ` of ${bytes(report.cache_capacity)}`)),
          h("span", { class: "meter node", "--hue": nodeHue(name), "--share": `${(100 * report.cache_bytes) / report.cache_capacity}%` }),
        ],
        report && (report.journal_lag_seconds < 1 ? `${count(1000 * report.journal_lag_seconds)} ms` : badge(`${count(report.journal_lag_seconds)} s`, "bad")),
      ].forEach((content, i) => fill(cells[i], content || span("muted", "–")));

      const alone = !ring.members.some((other) => other.name !== name && other.state === "active");
      if (actionsFor !== (actionsFor = [state, member.weight, alone, ring.node].join())) {
        fill(cells[headings.length - 1], div("actions", actions(member, alone, name === ring.node)));
      }
    },
  };
}

/** @param {Member} member @param {boolean} alone whether no other node is active @param {boolean} serving whether it serves this page */
function actions({ name, state, weight }, alone, serving) {
  const path = `ring/members/${encodeURIComponent(name)}`;

  const forget = () => confirm(`Forget ${name}?`, "It leaves the list of dead nodes. If it starts again, it joins as any new node does.", "Forget node",
    () => api("DELETE", path).then(() => toast(`${name} is forgotten`)));

  const drain = () => confirm(`Drain ${name}?`,
    "It fails its readiness check, hands its cached links to the other nodes, finishes its requests and exits. It cannot be started again from here." +
    (serving ? " This node is serving the console, so you may have to open it at another." : ""), "Drain node",
    () => api("POST", `${path}/drain`).then(() => toast(`${name} is draining`)));

  function reweigh() {
    const choice = select("weight", weights, String(weight));
    const submit = () => api("PUT", `${path}/weight`, { body: { weight: Number(choice.value) } }).then(() => toast(`${name} is changing its weight`));
    formDialog({ title: `Change the weight of ${name}`, action: "Change weight", submit },
      field("Weight", choice, "A node’s share follows its weight. Cached links move with their slots, so the store sees no rush."));
  }

  if (state === "dead") return button("Forget", forget, { kind: "small", of: name });
  // Draining the last node would stop the service, which takes hopring ring drain --force.
  return !alone && [
    state === "active" && iconButton(`Change the weight of ${name}`, "weight", reweigh),
    state !== "leaving" && button("Drain", drain, { kind: "small", icon: "drain", of: name }),
  ];
}
