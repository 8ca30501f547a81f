// What can be done to many links at once.
import { api, Problem } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { checkbox, commaList, field, formDialog, input } from "./forms.js";
import { runJob } from "./jobs.js";
import { expiryField } from "./linkform.js";
import { domainOf, linkLabel } from "./linkid.js";

/** @typedef {Pick<Link, "code" | "domain" | "version">} Counted */
/** @typedef {{status: number, unchanged?: boolean, error?: {detail: string, field?: string}}} Result */
/** @typedef {{verb: string, done: string, effect: string, patch?: object}} Action deletes unless it has a patch */

// A batch must end within the time that the console waits for an answer.
const largestBatch = 200;
const mostLinks = 500_000;

/** @type {Action[]} */
export const actions = [
  { verb: "Disable", done: "Disabled", effect: "They answer 410 until they are enabled.", patch: { disabled: true } },
  { verb: "Enable", done: "Enabled", effect: "Those that are disabled redirect again.", patch: { disabled: false } },
  { verb: "Edit", done: "Edited", effect: "Their other tags and settings stay as they are.", patch: {} },
  { verb: "Delete", done: "Deleted", effect: "They stop redirecting for good, and their codes can never be used again." },
];

/** @param {object[]} urls @returns {Promise<Result[]>} */
const send = async (urls) => (await api("POST", "batch/edit", { body: { urls } })).results;

/** Counts all that a filter finds, so that no link which comes later is touched. @param {Query} filter @returns {Promise<Counted[] | undefined>} */
export async function countMatching(filter) {
  /** @type {Counted[]} */
  const links = [];
  let whole = false;
  await runJob("Counting the links", async (job) => {
    let cursor = "";
    do {
      /** @type {LinkPage} */
      const page = await job.persist(() => api("GET", "urls", { query: { ...filter, cursor, limit: "1000" }, signal: job.stopped }));
      links.push(...page.urls.map(({ code, domain, version }) => ({ code, domain, version })));
      job.show(`Found ${plural(links.length, "link")}`);
      if (links.length > mostLinks) throw new Problem(400, "That is too many for a browser. The hopring links command takes any number");
      cursor = page.next_cursor;
    } while (cursor);
    whole = !job.stopped.aborted;
  });
  return whole ? links : undefined;
}

/** Asks first. @param {Action} action @param {Counted[]} links @param {() => unknown} changed */
export function offer(action, links, changed) {
  const fields = action.verb === "Edit" ? editFields() : undefined;
  const title = `${action.verb} ${plural(links.length, "link")}`;
  const asking = formDialog({
    title: `${title}?`, action: title, danger: !action.patch,
    async submit() {
      const patch = fields ? await fields.read() : action.patch;
      asking.addEventListener("close", () => runJob(title, (job) => apply(job, { ...action, patch }, links), changed));
    },
  }, h("p", { class: "prose" }, action.effect), fields?.elements);
}

function editFields() {
  const [add, remove] = ["add_tags", "remove_tags"].map((name) => input(name, { placeholder: "Separated by commas" }));
  const expiry = expiryField();
  const expires = input("changes_expiry", { type: "checkbox", onchange: () => (expiry.element.hidden = !expires.checked) });
  expiry.element.hidden = true;
  return {
    elements: [field("Add tags", add), field("Remove tags", remove), checkbox("Change when they expire", expires), expiry.element],
    async read() {
      const patch = { add_tags: commaList(add.value), remove_tags: commaList(remove.value), expires_at: expires.checked ? expiry.read() : undefined };
      if (!patch.add_tags.length && !patch.remove_tags.length && !expires.checked) throw new Problem(400, "Say what to change", "add_tags");
      // No link has this code, so the server only checks the patch, while the form can still be mended.
      const [{ status, error }] = await send([{ code: "/", patch }]);
      if (status === 400 && error) throw new Problem(status, error.detail, error.field);
      return patch;
    },
  };
}

/** @param {import("./jobs.js").Job} job @param {Action} action @param {Counted[]} links */
async function apply(job, { done, patch }, links) {
  let queue = links;
  let size = largestBatch;
  let [changed, unchanged] = [0, 0];

  async function step() {
    const sent = queue.slice(0, size);
    // A link that has changed since it was counted may no longer be meant for deletion.
    const results = await send(sent.map((link) => ({ code: link.code, domain: domainOf(link), ...(patch ? { patch } : { delete: true, version: link.version }) }))).catch((error) => {
      size = Math.ceil(size / 2); // it may be more than a rate limit ever allows
      throw error;
    });
    size = Math.min(size + Math.ceil(size / 8), largestBatch); // or a long job's pauses would leave one link in each
    const again = sent.filter((link, i) => {
      const { status, error } = results[i];
      if (status === 429 || status === 503) return true;
      if (error) job.fail(linkLabel(link), new Problem(status, error.detail, error.field).message);
      else if (results[i].unchanged) unchanged++;
      else changed++;
    });
    queue = again.concat(queue.slice(sent.length));
    if (again.length === sent.length) throw Object.assign(new Problem(503, results[0].error?.detail ?? ""), { retryAfter: 2 });
  }

  for (;;) {
    const through = links.length - queue.length;
    job.show(`${count(through)} of ${plural(links.length, "link")} done`, through, links.length);
    if (!queue.length) return `${done} ${plural(changed, "link")}${unchanged ? `; ${count(unchanged)} needed no change` : ""}`;
    await job.persist(step);
  }
}
