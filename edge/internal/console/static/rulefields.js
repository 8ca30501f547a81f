// The editor of a link's rules.
import { div, fill, h, span } from "./dom.js";
import { checkbox, commaList, input, select } from "./forms.js";
import { rowList } from "./rowlist.js";
import { termName } from "./rulewords.js";
import { destinationControl, urlInput } from "./utmbuilder.js";
import { refusal, timeInput } from "./values.js";

/** @typedef {keyof Conditions} Kind */
/** @typedef {[Kind, any]} Condition has one parameter if it is of the query */
/** @typedef {{content: Child, control: HTMLInputElement, read: () => unknown}} Value `control` takes a refusal */

/** @type {[Kind, string][]} */
const kinds = [
  ["system", "System is"], ["device", "Device is"], ["country", "Country is"], ["language", "Language is"],
  ["from", "Time is from"], ["until", "Time is before"], ["query", "Query has"],
];

/** Spells out the codes as they are typed. @param {"country" | "language"} kind @param {string} label @param {string} example @param {string[]} codes @param {string | false} [warning] @returns {Value} */
function codeList(kind, label, example, codes = [], warning) {
  const control = input("", { value: codes.join(", "), placeholder: `e.g. ${example}`, "aria-label": label, oninput: show });
  const names = span("hint");
  const typed = () => commaList(control.value.replace(/[\s;]/g, ","));
  function show() {
    fill(names, warning || typed().map((code) => termName(kind, code)).join(", "));
  }
  show();
  return {
    content: [control, names],
    control,
    read() {
      if (!typed().length) throw refusal(control, `Enter one or more codes, such as ${example}`);
      return typed();
    },
  };
}

/** @param {"system" | "device"} kind @param {string} label @param {string[]} offered @param {string[]} first @returns {Value} */
function tickList(kind, label, offered, first = []) {
  const boxes = [...new Set([...offered, ...first])].map((value) => input("", { type: "checkbox", value, checked: first.includes(value) }));
  return {
    content: h("div", { class: "ticks", role: "group", "aria-label": label }, boxes.map((box) => checkbox(termName(kind, box.value), box))),
    control: boxes[0],
    read() {
      const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
      if (!ticked.length) throw refusal(boxes[0], `Tick at least one ${kind}`);
      // Those that were there keep their order, so an untouched list is no edit.
      return [...first.filter((name) => ticked.includes(name)), ...ticked.filter((name) => !first.includes(name))];
    },
  };
}

/** @param {string[]} first @returns {Value} */
function queryParameter([name, value] = []) {
  const control = input("", { value: name, placeholder: "Name", "aria-label": "Parameter’s name" });
  const wanted = input("", { value, placeholder: "Value", "aria-label": "Parameter’s value" });
  return {
    content: div("parameter", control, span("muted", "="), wanted),
    control,
    read() {
      if (!control.value) throw refusal(control, "Enter the parameter’s name, such as utm_source");
      return [control.value, wanted.value];
    },
  };
}

/** @param {RuleTerms} terms @param {Kind} kind @param {any} [first] @returns {Value} */
function valueOf(terms, kind, first) {
  if (kind === "system") return tickList(kind, "Systems", terms.systems, first);
  if (kind === "device") return tickList(kind, "Devices", terms.devices, first);
  if (kind === "country") return codeList(kind, "Countries", "DE, AT", first, !terms.countries && "This server cannot tell countries. An admin starts it with --geoip or --country-header.");
  if (kind === "language") return codeList(kind, "Languages", "de, pt-BR", first);
  if (kind === "query") return queryParameter(first);
  const time = timeInput("", first, `${kind === "from" ? "From" : "Before"}, in your time zone`);
  return { ...time, content: time.control };
}

/** @param {RuleTerms} terms @param {Condition} first */
function conditionRow(terms, [firstKind, firstValue]) {
  const choice = select("", kinds, firstKind);
  choice.ariaLabel = "Kind of condition";
  const kind = () => /** @type {Kind} */ (choice.value);
  // Arrow keys pass through other kinds, which must not lose what was typed.
  const values = { [firstKind]: valueOf(terms, firstKind, firstValue) };
  const value = () => (values[kind()] ??= valueOf(terms, kind()));
  const holder = h("div", { class: "value" }, value().content);
  choice.addEventListener("change", () => fill(holder, value().content));
  return {
    content: [choice, holder],
    choice,
    kind,
    control: () => value().control,
    /** @param {string} place @returns {Condition} */
    read(place) {
      value().control.name = place;
      return [kind(), value().read()];
    },
  };
}

/** @param {RuleTerms} terms @param {Rule} [rule] */
function ruleRow(terms, rule) {
  const { query = {}, ...others } = rule?.if ?? {};
  const first = /** @type {Condition[]} */ ([...Object.entries(others), ...Object.entries(query).sort().map((pair) => ["query", pair])]);
  /** @param {string} kind @returns {boolean} */
  const taken = (kind) => kind !== "query" && conditions.rows().some((row) => row.kind() === kind);
  const conditions = rowList({
    name: "conditions", noun: "condition", most: 16,
    make: (condition) => conditionRow(terms, condition ?? [kinds.find(([kind]) => !taken(kind))?.[0] ?? "query", undefined]),
  }, /** @type {Condition[]} */ ([]));
  conditions.element.addEventListener("input", () => {
    for (const { choice } of conditions.rows()) for (const option of choice.options) option.disabled = !option.selected && taken(option.value);
  });
  conditions.append(first.length ? first : [undefined]);
  const url = urlInput("", rule?.long_url);
  return {
    content: [conditions.element, div("field", destinationControl("Then go to", url))],
    /** @param {string} place @returns {Rule} */
    read(place) {
      /** @type {Record<string, unknown>} */
      const all = {};
      const parameters = new Map();
      for (const row of conditions.rows()) {
        const [kind, value] = row.read(`${place}/if/${row.kind()}`);
        if (kind !== "query") all[kind] = value;
        else if (parameters.has(value[0])) throw refusal(row.control(), `This rule asks for “${value[0]}” twice. Give the other value a rule of its own`);
        else all.query = Object.fromEntries(parameters.set(value[0], value[1]));
      }
      url.name = `${place}/long_url`;
      return { if: all, long_url: url.value };
    },
  };
}

/** @param {RuleTerms} terms @param {Rule[] | undefined} rules @param {() => unknown} emptied */
export const ruleFields = (terms, rules, emptied) =>
  rowList({ name: "rules", noun: "rule", most: 50, ordered: true, make: (rule) => ruleRow(terms, rule), emptied }, rules ?? [undefined]);
