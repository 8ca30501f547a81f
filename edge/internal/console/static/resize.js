// The preview of a resize, which changes nothing.
import { api, problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { forecast } from "./forecast.js";
import { count, percent, plural } from "./format.js";
import { commaList, field, input, select } from "./forms.js";
import { keepingFocus, nodeName, update, weights } from "./ringparts.js";
import { badge, button, debounced, notice } from "./ui.js";

// A plan that the ring has overtaken is refused, and the next poll mends that.
const refusalDelay = 2000;

/** @typedef {{member: RingMember, choice: HTMLSelectElement, share: HTMLElement, element: HTMLElement}} Row */

/** @param {Row} row */
const isChanged = ({ member, choice }) => Number(choice.value) !== member.weight;

/** @param {() => void} redraw is called when the picture has changed */
export function resizePreview(redraw) {
  const added = input("add", { placeholder: "edge-4, edge-5", oninput: debounced(edit) });
  const list = h("ul", { class: "resize-nodes" });
  const outcome = h("div", { class: "stack", role: "status" });
  const verdict = div("stack");
  const element = div("resize stack", list, field("Add nodes", added), verdict, outcome);
  /** Those of the members that hold slots, from which a plan starts. @type {Row[]} */
  let rows = [];
  /** @type {RingStatus} */
  let ring;
  /** @type {RingPlan | undefined} */
  let plan;
  /** Of the first plan since the last edit. @type {ReturnType<typeof forecast> | undefined} */
  let prediction;
  let shape = "";
  let latest = 0;

  const pending = () => rows.some(isChanged) || commaList(added.value).length > 0;

  function edit() {
    prediction = undefined;
    fill(verdict);
    ask(0);
  }

  /** @param {number} patience is how long a refusal is held back */
  async function ask(patience) {
    const mine = ++latest;
    const changed = rows.filter(isChanged);
    const body = {
      add: commaList(added.value),
      remove: changed.filter(({ choice }) => !choice.value).map(({ member }) => member.name),
      weights: Object.fromEntries(changed.filter(({ choice }) => choice.value).map(({ member, choice }) => [member.name, Number(choice.value)])),
    };
    let answer, refusal;
    try {
      answer = pending() ? await api("POST", "ring/plan", { query: { owners: "true" }, body }) : undefined;
    } catch (error) {
      refusal = notice(problem(error).message, "bad");
      await new Promise((resolve) => setTimeout(resolve, patience));
    }
    if (mine !== latest) return;
    plan = answer;
    prediction ??= plan && forecast(plan, ring);
    showShares();
    const content = refusal ?? (plan ? summary(plan, reset) : h("p", { class: "hint" }, "Add a node, remove one or change a weight, and the drawing shows what would move. Nothing is changed."));
    keepingFocus(outcome, added, () => update(outcome, content));
    redraw();
  }

  function showShares() {
    const after = new Map(plan?.members.map((member) => [member.name, member.after.share]));
    for (const { member, share } of rows) {
      const next = after.get(member.name);
      after.delete(member.name);
      fill(share, span("muted", percent(member.share)), next !== undefined && ` → ${percent(next)}`);
    }
    while (list.children.length > rows.length) list.lastChild?.remove();
    list.append(...[...after].map(([name, share]) => h("li", {}, nodeName(name), span("number", percent(share)), span("resize-new", badge("New", "accent")))));
  }

  function reset() {
    added.value = "";
    for (const { member, choice } of rows) choice.value = String(member.weight);
    added.focus();
    edit();
  }

  /** Takes the changes that have come true out of the preview, and returns their names. @param {RingMember[]} holders */
  function follow(holders) {
    const done = rows.filter(({ member, choice }) => !choice.value && !holders.some(({ name }) => name === member.name)).map(({ member }) => member.name);
    rows = holders.map((member) => {
      const row = rows.find((old) => old.member.name === member.name);
      if (row ? isChanged(row) && Number(row.choice.value) === member.weight : commaList(added.value).includes(member.name)) done.push(member.name);
      if (row && !isChanged(row)) row.choice.value = String(member.weight);
      return row ? { ...row, member } : newRow(member, edit);
    });
    if (done.length) added.value = commaList(added.value).filter((name) => !done.includes(name)).join(", ");
    return done;
  }

  return {
    element,

    /** @param {RingStatus} now */
    show(now) {
      ring = now;
      const holders = ring.members.filter((member) => member.slots > 0);
      if (shape === (shape = JSON.stringify(holders.map(({ name, weight, slots }) => [name, weight, slots])))) return;
      const done = follow(holders);
      update(verdict, prediction?.check(done, ring, pending()));
      if (!pending()) prediction = undefined;
      keepingFocus(list, added, () => fill(list, rows.map((row) => row.element)));
      plan = undefined;
      showShares();
      ask(refusalDelay);
    },

    /** The ring after the resize. @returns {import("./ringdrawing.js").Picture | undefined} */
    picture() {
      if (!plan) return;
      const { members, owners, moved_slots: moved } = plan;
      return {
        nodes: members.flatMap(({ name, after }, i) => {
          const before = owners.flatMap((owner, slot) => (owner === i ? [ring.owners[slot]] : []));
          const givers = ring.members.map((giver, j) => ({ name: giver.name, part: before.filter((owner) => owner === j).length / before.length }));
          return after.weight ? [{ name, share: after.share, rim: givers.filter((giver) => giver.part && giver.name !== name) }] : [];
        }),
        legend: "After the resize. A rim shows what its node would gain, in the colours of those that give it.",
        figure: percent(moved / owners.length),
        caption: "would move",
      };
    },
  };
}

/** @param {RingMember} member @param {() => void} edit @returns {Row} */
function newRow(member, edit) {
  const choice = select("weight", [...weights, ["", "Remove"]], String(member.weight));
  choice.ariaLabel = `What becomes of ${member.name}`;
  choice.addEventListener("change", edit);
  const share = span("number");
  return { member, choice, share, element: h("li", {}, nodeName(member.name), share, choice) };
}

/** @param {RingPlan} plan @param {() => void} reset */
function summary({ owners, moved_slots: moved, least_slots: least, moved_links: links, fits }, reset) {
  return [
    h("p", { class: "prose" }, h("strong", {}, `${count(moved)} of ${count(owners.length)} slots would move`),
      links !== null && `, with about ${plural(links, "cached link")}`, ".", least !== undefined && ` The least possible for these shares is ${count(least)}.`),
    fits === false && notice("The cached links would no longer fit, so more requests would reach the store."),
    div("outcome", fits && badge("The cached links still fit", "good"), button("Reset", reset, { kind: "small" })),
  ];
}
