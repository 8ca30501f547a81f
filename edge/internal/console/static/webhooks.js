// The page on which people make webhooks, and see how their deliveries are going.
/// <reference path="../webhooks.d.ts" />
import { isAdmin, mayWrite, seesAll } from "./access.js";
import { kinds } from "./activity.js";
import { api, Problem, problem } from "./api.js";
import { div, h, refill, span } from "./dom.js";
import { count, dateTime } from "./format.js";
import { checkbox, confirm, dialog, field, formDialog, input, secretDialog } from "./forms.js";
import { badge, blank, button, cell, keepFresh, loader, menu, pageHeader, table, toast } from "./ui.js";

const eventTypes = Object.keys(kinds);

/** @type {Record<Webhook["state"], [label: string, tone: string]>} */
const states = { active: ["Active", "good"], failing: ["Failing", "bad"], paused: ["Paused", "warn"] };

/** @param {Webhook} hook */
const pathOf = (hook) => `webhooks/${encodeURIComponent(hook.id)}`;

/** @param {Visit} visit */
export function webhooksPage({ signal }) {
  const region = div("card results");
  let shown = "";

  /** @param {AbortSignal} signal @returns {Promise<Webhook[]>} */
  const list = async (signal) => (await api("GET", "webhooks", { signal })).webhooks;

  /** @param {Webhook[]} hooks */
  function draw(hooks) {
    shown = JSON.stringify(hooks);
    if (!hooks.length) return blank("webhook", "No webhooks yet", "A webhook tells a program of yours when a link is made, changed, blocked or broken.");
    return table(["Receiver", "State", "Deliveries", ""], h("tbody", {}, hooks.map((hook) => webhookRow(hook, load))));
  }

  const load = loader(region, (signal) => list(signal).then(draw), signal);
  load();
  keepFresh(signal, async () => {
    const before = shown, hooks = await list(signal);
    // Drawing would close an open menu, or undo what a change has just loaded.
    if (shown === before && shown !== JSON.stringify(hooks) && !region.querySelector(":popover-open")) refill(region, draw(hooks));
  });
  const create = mayWrite() && button("Create webhook", () => webhookForm(load), { icon: "plus", kind: "primary" });
  return [pageHeader("Webhooks", "Events are sent to your URL with a signature, and sent again until it takes them.", create), region];
}

/** @param {Webhook} hook @param {() => unknown} changed */
function webhookRow(hook, changed) {
  const whose = seesAll() && (hook.all_owners ? "all owners" : hook.owner);
  return h("tr", { class: "webhook" },
    cell("", h("bdi", { class: "name clip" }, hook.origin), h("bdi", { class: "muted detail" }, hook.events.join(", ") || "All events", whose && ` of ${whose}`)),
    cell("State", badge(...states[hook.state]), hook.reason && h("bdi", { class: "muted detail" }, new Problem(0, hook.reason).message)),
    cell("Deliveries", span("clip", `${count(hook.delivered)} delivered`, hook.dropped > 0 && `, ${count(hook.dropped)} dropped`),
      hook.waiting_since && hook.state !== "active" && span("muted detail", `Waiting since ${dateTime(hook.waiting_since)}`),
      hook.lost_at && span("muted detail", `Events were last lost on ${dateTime(hook.lost_at)}`)),
    cell("", div("actions", button("Attempts", () => showAttempts(hook), { kind: "small", of: hook.origin }),
      mayWrite() && menu(`More for ${hook.origin}`, () => actions(hook, changed)))));
}

/** @param {Webhook} hook @param {() => unknown} changed @returns {import("./ui.js").MenuItem[]} */
function actions(hook, changed) {
  const paused = hook.state === "paused";
  /** @param {object} body @returns {Promise<Webhook>} */
  const patch = (body) => api("PATCH", pathOf(hook), { body }).finally(changed);
  /** @param {unknown} error */
  const complain = (error) => toast(problem(error).message, "alert");

  const test = () => api("POST", `${pathOf(hook)}/test`).then((/** @type {Attempt} */ { error, status }) =>
    (error ? toast(`The test event was not delivered: ${error}`, "alert") : toast(`The receiver answered ${status}`)), complain);
  const toggle = () => patch({ paused: !paused }).then(() => toast(paused ? "Webhook resumed" : "Webhook paused"), complain);
  function rotate() {
    const asking = confirm("Make a new secret?", "For a day, deliveries are signed with both the present secret and the new one.", "Make a new secret", async () => {
      const { secret } = await patch({ rotate_secret: true });
      asking.close();
      showSecret(secret);
    });
  }
  const remove = () => confirm(`Delete the webhook to ${hook.origin}?`, "Events that are waiting for it are not sent.", "Delete webhook",
    () => api("DELETE", pathOf(hook)).finally(changed).then(() => toast("Webhook deleted")));
  return [
    { label: "Send a test", icon: "to", run: test },
    { label: "Edit", icon: "edit", run: () => webhookForm(changed, hook) },
    { label: paused ? "Resume" : "Pause", icon: paused ? "play" : "ban", run: toggle },
    { label: "New secret", icon: "key", run: rotate },
    { label: "Delete", icon: "trash", run: remove, danger: true },
  ];
}

/** Makes a webhook, or edits one. @param {() => unknown} changed @param {Webhook} [hook] */
function webhookForm(changed, hook) {
  const hidden = hook && !hook.url;
  const url = input("url", { inputmode: "url", value: hook?.url, placeholder: hidden ? "Unchanged" : "https://example.com/hooks" });
  const boxes = eventTypes.map((value) => input("events", { type: "checkbox", value, checked: !hook?.events.length || hook.events.includes(value) }));

  async function submit() {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    if (!ticked.length) throw new Problem(400, "Choose at least one type of event", "events");
    const address = url.value.trim();
    const body = { url: hook && address === (hook.url ?? "") ? undefined : address, events: ticked.length < boxes.length ? ticked : [] };
    /** @type {Webhook} */
    const saved = await api(hook ? "PATCH" : "POST", hook ? pathOf(hook) : "webhooks", { body }).finally(changed);
    asking.close();
    if (hook) toast("Webhook saved");
    else showSecret(saved.secret);
  }

  const hint = hook ? undefined : `It gets the events of ${isAdmin() ? "every owner’s" : "your"} links from now on.`;
  const asking = formDialog({ title: hook ? "Edit the webhook" : "Create a webhook", action: hook ? "Save" : "Create webhook", submit },
    field("URL", url, hint),
    h("div", { class: "field", role: "group", "aria-label": "Events" }, span("label", "Events"), div("event-types", boxes.map((box) => checkbox(box.value, box)))));
}

/** @param {string} [secret] */
const showSecret = (secret = "") =>
  secretDialog("The webhook’s secret", "Copy the secret", secret, "Copy it now, as it is not shown again. Your receiver checks signatures with it.");

/** @param {Attempt} attempt */
const attemptItem = ({ at, event_id, event_type, number, status, milliseconds, error }) => h("li", {},
  div("actions", badge(String(status ?? "No answer"), error ? "bad" : "good"), h("code", {}, event_type)),
  !status && h("bdi", {}, error),
  span("muted", h("time", { datetime: at, title: at }, dateTime(at)), ` · attempt ${number} · ${count(milliseconds)} ms`),
  h("code", { class: "muted" }, event_id));

/** @param {Webhook} hook */
function showAttempts(hook) {
  const region = div("");
  const open = new AbortController();
  dialog(`Latest attempts at ${hook.origin}`, () => region).addEventListener("close", () => open.abort());
  loader(region, async (signal) => {
    /** @type {{attempts: Attempt[]}} */
    const { attempts } = await api("GET", `${pathOf(hook)}/attempts`, { signal });
    return attempts.length ? h("ul", { class: "attempts" }, attempts.map(attemptItem)) : h("p", { class: "prose" }, "Nothing has been sent yet.");
  }, open.signal)();
}
