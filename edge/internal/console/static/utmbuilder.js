// The field for a destination, and the dialog that puts campaign parameters in it.
import { Problem } from "./api.js";
import { div, fill, h, span } from "./dom.js";
import { edited, field, formDialog, input, labelled } from "./forms.js";
import { button } from "./ui.js";
import { parameter, withParameter } from "./utm.js";

const parameters = [
  ["utm_source", "Source", "newsletter"], ["utm_medium", "Medium", "email"], ["utm_campaign", "Campaign", "spring-sale"],
  ["utm_term", "Term", "running shoes"], ["utm_content", "Content", "top-banner"],
];

/** @param {HTMLInputElement} control has the destination, and is given the result */
export function buildUTM(control) {
  const address = input("long_url", { inputmode: "url", value: control.value, oninput: readAddress });
  const fields = parameters.map(([name, label, example]) => ({ label, box: input(name, { placeholder: `e.g. ${example}`, oninput: show }), found: "" }));
  const result = h("code");

  // A parameter that was not touched keeps its spelling.
  const built = () => fields.reduce((url, { box, found }) => (box.value === found ? url : withParameter(url, box.name, box.value.trim())), address.value.trim());

  function show() {
    fill(result, address.value.trim() ? built() : "…");
  }

  function readAddress() {
    for (const each of fields.filter(({ box, found }) => box.value === found)) {
      each.box.value = parameter(address.value.trim(), each.box.name);
      each.found = each.box.value;
    }
    show();
  }

  async function submit() {
    if (!address.value.trim()) throw new Problem(400, "Enter the address that the parameters are for", "long_url");
    control.value = built();
    edited(control);
  }

  readAddress();
  formDialog({ title: "UTM parameters", action: "Apply", submit },
    !control.value.trim() && field("Destination", address),
    div("pair utm", fields.map(({ label, box }) => field(label, box))),
    div("field", span("label", "Result"), div("secret built", result)));
}

/** @param {string} name @param {string} [value] */
export const urlInput = (name, value) => input(name, { inputmode: "url", value });

/** It goes in a div.field, which takes any refusal. @param {string} label @param {HTMLInputElement} control */
export const destinationControl = (label, control) =>
  div("with-button", labelled(label, control), button("UTM", () => buildUTM(control), { kind: "small", of: "parameters" }));
