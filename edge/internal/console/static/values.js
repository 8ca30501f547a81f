// Controls for times and numbers, which refuse what they cannot read.
import { Problem } from "./api.js";
import { count } from "./format.js";
import { input } from "./forms.js";

/** @param {HTMLInputElement} control @param {string} text */
export const refusal = (control, text) => new Problem(400, text, control.name);

/** A time in the visitor's zone. @param {string} name @param {string | null} [at] @param {string} [label] */
export function timeInput(name, at, label) {
  const local = at ? new Date(Date.parse(at) - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
  const control = input(name, { type: "datetime-local", value: local, max: "9999-12-31T23:59", "aria-label": label });
  return {
    control,
    read() {
      if (!control.value) throw refusal(control, "Choose both a date and a time");
      // The field drops seconds, so an untouched one must not count as an edit.
      return at && control.value === local ? at : new Date(control.value).toISOString();
    },
  };
}

/** Is NaN for anything but digits, which may be grouped in threes. @param {string} text */
export const wholeNumber = (text) => (/^(\d+|\d{1,3}([,\s]\d{3})+)$/.test(text.trim()) ? Number(text.replace(/\D/g, "")) : NaN);

/** @param {HTMLInputElement} control @param {number} most */
export function readCount(control, most) {
  const n = wholeNumber(control.value);
  if (!(n >= 1 && n <= most)) throw refusal(control, `Enter a whole number from 1 to ${count(most)}`);
  return n;
}

/** Takes a decimal comma and a printed minus, as spreadsheets and maps give them. Is NaN for anything else. @param {string} text */
export function degrees(text) {
  const plain = text.trim().replace("−", "-").replace(",", ".").replace(/°$/, "");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e-\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

/** @param {HTMLInputElement} control */
export function readDegrees(control) {
  const n = degrees(control.value);
  if (!Number.isFinite(n)) throw refusal(control, "Enter a number of degrees, such as 52.52. South and west are negative");
  return n;
}
