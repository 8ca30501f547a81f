// The page on which admins see owners, give their links to others, and erase them.
import { api, Problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { bare, count, plural } from "./format.js";
import { field, formDialog, input, select } from "./forms.js";
import { runJob } from "./jobs.js";
import { linksAddress } from "./linkparts.js";
import { ownerNames } from "./owners.js";
import { blank, button, cell, loader, notice, pageHeader, table } from "./ui.js";

/** @typedef {{owner: string, keys: Key[], links: number, deleted: number}} Owner */
/** @typedef {{links: number, stage?: string, refused?: {short_url: string, error: {detail: string}}[], next_cursor: string}} Step */

/** @type {Record<string, string>} */
const stages = {
  links: "Erasing the links", wait: "Waiting for the last clicks", scan: "Looking for deleted links and history", clicks: "Erasing clicks", lists: "Clearing the lists",
};

/** @param {Visit} visit */
export function ownersPage({ me, signal }) {
  const region = div("card results");
  const load = loader(region, async (signal) => {
    /** @type {Map<string, Owner>} */
    const owners = new Map();
    /** @type {Map<string, (owner: Owner) => void>} */
    const drawn = new Map();
    const body = h("tbody");
    const counting = h("p", { class: "hint more", role: "status" }, "The links are still being counted…");
    let names = ownerNames([]);

    /** @param {string} cursor @returns {Promise<string>} */
    async function addPage(cursor) {
      /** @type {{owners: Owner[], next_cursor: string}} */
      const page = await api("GET", "owners", { query: { cursor }, signal });
      if (!cursor) names = ownerNames(page.owners.flatMap(({ keys }) => keys));
      for (const part of page.owners) {
        const { keys = [], links = 0, deleted = 0 } = owners.get(part.owner) ?? {};
        const sum = { owner: part.owner, keys: [...keys, ...part.keys], links: links + part.links, deleted: deleted + part.deleted };
        owners.set(sum.owner, sum);
        if (!names.has(sum.owner)) names.set(sum.owner, sum.owner);
        if (!drawn.has(sum.owner)) drawn.set(sum.owner, addRow(sum));
        drawn.get(sum.owner)?.(sum);
      }
      counting.hidden = !page.next_cursor;
      return page.next_cursor;
    }

    /** Returns the way to show later counts. @param {Owner} first */
    function addRow({ owner, keys }) {
      const name = names.get(owner) ?? owner;
      const [links, deleted] = [span(""), span("")];
      const look = { kind: "small", of: name };
      body.append(h("tr", { class: "key" },
        cell("", h("a", { class: "plain-link", href: linksAddress({ owner }) }, h("bdi", { class: "name clip" }, name)), name !== owner && h("code", { class: "muted clip" }, owner)),
        cell("Keys", count(keys.filter((key) => !key.revoked).length)), cell("Links", links), cell("Deleted", deleted),
        cell("", div("actions", button("Transfer", () => transfer(owner, names, load), look), owner !== me.owner && button("Erase", () => erase(owner, name, load), look)))));
      return (/** @type {Owner} */ sum) => {
        fill(links, count(sum.links));
        fill(deleted, count(sum.deleted));
      };
    }

    /** @param {string} cursor */
    async function addRest(cursor) {
      while (cursor) cursor = await addPage(cursor);
    }

    const cursor = await addPage("");
    if (!owners.size && !cursor) return blank("user", "No owners yet", "An owner comes with the first key or link.");
    addRest(cursor).catch((error) => counting.replaceWith(notice(`The counts are too low. ${error.message}`, "warn", button("Count again", load, { kind: "small" }))));
    return [table(["Owner", "Keys", "Links", "Deleted", ""], body), counting];
  }, signal);

  load();
  return [pageHeader("Owners", "Links belong to an owner, and each key acts for one."), region];
}

/** Returns how many links the steps changed. @param {import("./jobs.js").Job} job @param {string} path @param {object} body @param {(step: Step, links: number) => string} describe */
async function inSteps(job, path, body, describe) {
  let [links, cursor] = [0, ""];
  do {
    /** @type {Step} */
    const step = await job.persist(() => api("POST", path, { body: { ...body, cursor } }));
    for (const link of step.refused ?? []) job.fail(bare(link.short_url), link.error.detail);
    job.show(describe(step, (links += step.links)));
    cursor = step.next_cursor;
  } while (cursor);
  return links;
}

/** @param {string} owner @param {Map<string, string>} names @param {() => unknown} changed */
function transfer(owner, names, changed) {
  const to = select("to", [["", "Choose an owner"], ...[...names].filter(([id]) => id !== owner)]);
  const tag = input("tag", { placeholder: "Any" });
  const asking = formDialog({
    title: `Transfer the links of ${names.get(owner)}?`, action: "Transfer links",
    async submit() {
      if (!to.value) throw new Problem(400, "Choose who gets them", "to");
      asking.addEventListener("close", () => runJob("Transferring links", async (job) => {
        const moved = await inSteps(job, `owners/${encodeURIComponent(owner)}/transfer`, { to: to.value, tag: tag.value.trim() }, (_, n) => `${plural(n, "link")} transferred`);
        return `Transferred ${plural(moved, "link")}`;
      }, changed));
    },
  }, h("p", { class: "prose" }, "They keep their codes, history and clicks."), field("New owner", to), field("Only those with the tag", tag));
}

/** @param {string} owner @param {string} name @param {() => unknown} changed */
function erase(owner, name, changed) {
  const typed = input("confirm");
  const asking = formDialog({
    title: `Erase ${name}?`, action: "Erase for good", danger: true,
    async submit() {
      if (![name, owner].includes(typed.value.trim())) throw new Problem(400, `Type ${name} to go ahead`, "confirm");
      asking.addEventListener("close", () => runJob(`Erasing ${name}`, async (job) => {
        const erased = await inSteps(job, `owners/${encodeURIComponent(owner)}/erase`, { confirm: owner }, (step, n) => `${stages[step.stage ?? ""] ?? "Ending"}, with ${plural(n, "link")} erased`);
        return `Erased ${name}, with ${plural(erased, "link")}`;
      }, changed));
    },
  }, h("p", { class: "prose" }, "This revokes its keys, and erases its links’ destinations, titles, tags, history and clicks. The codes answer 410 for ever. Keep this page open until it is done."),
  field("The owner’s name", typed, "Type it to confirm, as this cannot be undone."));
}
