// The state of a domain's automatic certificate.
import { api, problem } from "./api.js";
import { div, h, icon } from "./dom.js";
import { domainPath } from "./domainparts.js";
import { dateTime } from "./format.js";
import { badge, button, card, fact, toast } from "./ui.js";

/** @type {Record<Certificate["state"], [label: string, tone: string]>} */
const looks = { pending: ["Pending", "live"], valid: ["Valid", "good"], failing: ["Failing", "warn"], expired: ["Expired", "bad"] };

/** A later release may have more states. @param {Certificate} certificate */
export const certificateBadge = ({ state }) => badge(...(looks[state] ?? [state]));

/** @param {Certificate} certificate */
const lapsed = ({ expires_at: at }) => !!at && Date.parse(at) <= Date.now();

/** @param {Certificate} certificate */
function meaning(certificate) {
  const { state, expires_at: at } = certificate;
  if (state === "pending") return "HTTPS works once the certificate is issued, which takes a DNS record that leads here. This page shows it by itself.";
  if (state === "expired") return "Browsers refuse this domain’s HTTPS links until a new certificate is issued.";
  if (state !== "failing") return "It is renewed by itself.";
  return `The last order failed. ${at && !lapsed(certificate) ? "The earlier certificate is served until it expires" : "HTTPS does not work until one succeeds"}. Check that the domain’s DNS record leads here.`;
}

/** Any edit of a domain brings a failed order's next try forward. @param {string} name @param {() => Promise<unknown>} changed */
const retryButton = (name, changed) => button("Try again now", async () => {
  try {
    await api("PATCH", domainPath(name), { body: {} });
    toast("Another order was asked for");
  } catch (error) {
    if (problem(error).status !== 401) toast(`No other order could be asked for. ${problem(error).message}`, "alert");
  }
  await changed();
});

/** @param {Certificate} certificate @param {string} name of its domain @param {() => Promise<unknown>} changed */
export function certificateCard(certificate, name, changed) {
  const { state, issuer, error, expires_at: expires, next_order_at: next } = certificate;
  return card([icon("lock"), "Certificate"], div("card-body stack",
    h("dl", { class: "facts" },
      fact("State", certificateBadge(certificate)),
      fact("Issuer", issuer),
      fact(lapsed(certificate) ? "Expired on" : "Expires", expires && dateTime(expires)),
      fact(state === "valid" ? "Renewal" : "Next order", next && dateTime(next))),
    h("p", { class: "prose" }, meaning(certificate)),
    error && [div("secret", h("code", {}, error)), div("actions", retryButton(name, changed))]));
}
