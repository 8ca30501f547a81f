// The DNS record that brings a domain's visitors here.
import { div, h, icon } from "./dom.js";
import { card, copyButton, fact } from "./ui.js";

/** @param {DNSRecord} record */
export function dnsCard({ type, name, value }) {
  /** @param {string} label @param {string} text */
  const part = (label, text) => fact(label, div("secret", h("code", {}, text), copyButton(`Copy the record’s ${label.toLowerCase()}`, text)));
  return card([icon("to"), "DNS record"], div("card-body stack",
    h("p", { class: "prose" }, "Add this record where the domain’s DNS is managed, so that its visitors arrive here."),
    h("dl", { class: "record" }, part("Type", type), part("Name", name), part("Value", value)),
    type === "ALIAS" && h("p", { class: "hint" }, "The top of a zone cannot have a CNAME. Providers call this type ALIAS, ANAME or CNAME flattening, and often want @ as its name. ",
      `If yours has none of them, give the domain the same A and AAAA records as ${value}.`)));
}
