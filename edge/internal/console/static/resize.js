// The preview of a resize, which changes nothing.
import { api, problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { count, percent, plural } from "./format.js";
import { commaList, field, input, select } from "./forms.js";
import { nodeName, weights } from "./members.js";
import { badge, button, debounced, notice } from "./ui.js";

/** @param {() => void} redraw is called when the picture has changed */
export function resizePreview(redraw) {
  const added = input("add", { placeholder: "Names, separated by commas", oninput: debounced(ask) });
  const list = h("ul", { class: "resize-nodes" });
  const outcome = h("div", { class: "stack", role: "status" });
  /** @type {{member: Member, choice: HTMLSelectElement, share: HTMLElement, element: HTMLElement}[]} */
  let rows = [];
  /** @type {Ring} */
  let ring;
  /** @type {Plan | undefined} */
  let plan;
  let shape = "";
  let latest = 0;

  async function ask() {
    const mine = ++latest;
    const changed = rows.filter(({ member, choice }) => Number(choice.value) !== member.weight);
    const body = {
      add: commaList(added.value),
      remove: changed.filter(({ choice }) => !choice.value).map(({ member }) => member.name),
      weights: Object.fromEntries(changed.filter(({ choice }) => choice.value).map(({ member, choice }) => [member.name, Number(choice.value)])),
    };
    let answer, refusal;
    try {
      answer = changed.length || body.add.length ? await api("POST", "ring/plan", { query: { owners: "true" }, body }) : undefined;
    } catch (error) {
      refusal = notice(problem(error).message, "bad");
    }
    if (mine !== latest) return;
    plan = answer;
    showShares();
    fill(outcome, refusal ?? (plan ? summary(plan) : h("p", { class: "hint" }, "Add a node, remove one or change a weight, and the drawing shows what would move. Nothing is changed.")));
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

  /** @param {Plan} result */
  function summary(result) {
    const slots = result.owners.length;
    const links = result.moved_links === null ? "" : `, with about ${plural(result.moved_links, "cached link")}`;
    return [
      h("p", { class: "prose" }, h("strong", {}, `${count(result.moved_slots)} of ${count(slots)} slots would move`), `${links}. The least possible is ${count(result.ideal_slots)}.`),
      result.fits === false && notice("The cached links would no longer fit, so more requests would reach the store."),
      div("outcome", result.fits && badge("The cached links still fit", "good"), button("Reset", reset, { kind: "small" })),
    ];
  }

  function reset() {
    added.value = "";
    for (const { member, choice } of rows) choice.value = String(member.weight);
    added.focus();
    ask();
  }

  return {
    element: div("resize stack", list, field("Add nodes", added), outcome),

    /** @param {Ring} now */
    show(now) {
      ring = now;
      if (shape === (shape = JSON.stringify(ring.members.map(({ name, weight, share }) => [name, weight, share])))) return;
      rows = ring.members.map((member) => {
        const choice = select("weight", [...weights, ["", "Remove"]], String(member.weight));
        choice.ariaLabel = `What becomes of ${member.name}`;
        choice.addEventListener("change", ask);
        const share = span("number");
        return { member, choice, share, element: h("li", {}, nodeName(member.name), share, choice) };
      });
      fill(list, rows.map((row) => row.element));
      plan = undefined;
      ask();
    },

    /** The ring after the resize. @returns {import("./ringdrawing.js").Picture | undefined} */
    picture() {
      if (!plan) return;
      const { members, owners, moved_slots: moved } = plan;
      return {
        nodes: members.flatMap(({ name, after }, i) => {
          const before = owners.flatMap((owner, slot) => (owner === i ? [ring.owners?.[slot]] : []));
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
