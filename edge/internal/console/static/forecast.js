// A preview's prediction, kept to be set beside what then happens.
import { h } from "./dom.js";
import { count, percent, plural } from "./format.js";
import { bulletin } from "./ringparts.js";

/** @param {RingStatus} ring */
const ownerNames = ({ owners, members }) => owners.map((owner) => members[owner]?.name);

/** @param {RingPlan} plan @param {RingStatus} start the ring from which it was made */
export function forecast(plan, start) {
  /** @type {string[]} */
  const lines = [];
  let links = 0;

  /** @param {string} name @param {RingMember | undefined} member @param {boolean} more */
  function outcome(name, member, more) {
    if (!member?.slots) return `${name} has no slots left.`;
    const joined = !start.members.some((other) => other.name === name && other.slots);
    const share = plan.members.find((other) => other.name === name)?.after.share ?? 0;
    return `${name} has ${joined ? "joined" : `weight ${member.weight}`}, with ${percent(member.share)} of the slots. ` +
      `The preview said ${percent(share)}${more ? ", once all of its changes are made" : ""}.`;
  }

  /** @param {RingStatus} ring */
  function total(ring) {
    const before = ownerNames(start);
    const moved = ownerNames(ring).filter((name, slot) => name !== before[slot]).length;
    // The sum of links is not a number if a node told of none, as a dead one does.
    const cached = plan.moved_links === null || Number.isNaN(links) ? ["", ""] : [`, with ${plural(links, "cached link")}`, `, with about ${count(plan.moved_links)}`];
    return `${plural(moved, "slot")} moved${cached[0]}. The preview said ${count(plan.moved_slots)}${cached[1]}.`;
  }

  return {
    /** @param {string[]} names of the members whose changes have come true @param {RingStatus} ring @param {boolean} more whether others have yet to */
    check(names, ring, more) {
      for (const name of names) {
        const member = [...ring.members, ...(ring.left ?? [])].find((other) => other.name === name);
        links += member?.last_handover?.links ?? NaN;
        lines.push(outcome(name, member, more));
      }
      return lines.length > 0 && bulletin("good", [...lines, !more && total(ring)].map((line) => line && h("p", {}, line)));
    },
  };
}
