// Work that takes many requests, in a dialog that shows how far it is and can stop it.
import { problem } from "./api.js";
import { div, fill, h, refill } from "./dom.js";
import { plural } from "./format.js";
import { dialog } from "./forms.js";
import { button, notice, toast } from "./ui.js";

const mostTries = 5;
const mostListed = 100;

/**
 * @typedef {object} Job
 * @property {AbortSignal} stopped ends when the visitor stops the job, or leaves
 * @property {(text: string, done?: number, total?: number) => void} show
 * @property {(name: string, reason: string) => void} fail reports a link that was left as it is
 * @property {<T>(call: () => Promise<T>) => Promise<T>} persist repeats a request while its failure may pass
 */

/**
 * @param {string} title @param {(job: Job) => Promise<string | void>} work returns what to say at its end, if anything
 * @param {() => unknown} [ended] runs once the work has ended, in any way, and the dialog is gone
 */
export async function runJob(title, work, ended) {
  const stop = new AbortController();
  const status = h("p", { class: "prose", role: "status" }, "Starting…");
  const bar = h("progress", { "aria-label": title });
  const pause = h("p", { class: "hint", hidden: true });
  const body = div("stack");
  const element = dialog(title, (close) => (fill(body, status, bar, pause, h("footer", {}, button("Stop", close))), body));
  const closed = new Promise((resolve) => element.addEventListener("close", resolve)).then(() => stop.abort());
  /** @type {HTMLElement[]} */
  const listed = [];
  let failures = 0;

  /** @type {Job} */
  const job = {
    stopped: stop.signal,
    show(text, done, total) {
      fill(status, text);
      if (total) Object.assign(bar, { max: total, value: done });
    },
    fail(name, reason) {
      if (++failures <= mostListed) listed.push(h("li", {}, h("bdi", {}, name), `: ${reason}`));
    },
    async persist(call) {
      for (let tries = 1; ; tries++) {
        stop.signal.throwIfAborted();
        try {
          return await call();
        } catch (error) {
          const { status, retryAfter } = problem(error);
          // A rate limit is waited out for as long as the visitor likes.
          if (!retryAfter || (status !== 429 && tries >= mostTries)) throw error;
          pause.hidden = false;
          fill(pause, `The server ${status === 429 ? "asks for a pause" : "is in trouble"}. Trying again in ${plural(retryAfter, "second")}.`);
          await Promise.race([closed, new Promise((resolve) => setTimeout(resolve, 1000 * retryAfter))]);
          pause.hidden = true;
        }
      }
    },
  };

  const outcome = await work(job).catch(problem);
  const said = outcome instanceof Error ? `${status.textContent}.` : outcome;
  if (stop.signal.aborted && outcome instanceof Error) {
    if (ended) toast(`Stopped. ${said} Do the same again to finish.`, "alert");
  } else if (element.open && (outcome instanceof Error || failures)) {
    refill(body, h("p", { class: "prose" }, said || ""),
      outcome instanceof Error && notice(`${outcome.message}${outcome.retryAfter ? " Do the same again to finish." : ""}`, "bad"),
      failures > 0 && [notice(`${plural(failures, "link")} could not be changed.`), h("ul", { class: "failures", tabindex: 0, "aria-label": "Links that were not changed" }, listed)],
      h("footer", {}, button("Done", () => element.close(), { kind: "primary" })));
  } else {
    element.close();
    if (said) toast(said);
  }
  await closed;
  ended?.();
}
