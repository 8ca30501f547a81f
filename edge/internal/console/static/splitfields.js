// The editor of a link's split.
import { fill, span } from "./dom.js";
import { input, labelled } from "./forms.js";
import { rowList } from "./rowlist.js";
import { shares } from "./rulewords.js";
import { destinationControl, urlInput } from "./utmbuilder.js";
import { readCount, wholeNumber } from "./values.js";

/** @param {Share} [share] */
function shareRow(share) {
  const url = urlInput("", share?.long_url);
  const weight = input("", { inputmode: "numeric", value: share?.weight ?? 1 });
  const part = span("number share");
  return {
    content: [destinationControl("Go to", url), labelled("Weight", weight), part],
    weight,
    part,
    /** @param {string} place @returns {Share} */
    read(place) {
      [url.name, weight.name] = [`${place}/long_url`, `${place}/weight`];
      return { long_url: url.value, weight: readCount(weight, 1_000_000) };
    },
  };
}

/** @param {Share[]} first @param {() => unknown} emptied */
export function splitFields(first, emptied) {
  const list = rowList({ name: "split", noun: "destination", most: 20, make: shareRow, emptied }, first);
  function show() {
    const rows = list.rows();
    shares(rows.map(({ weight }) => wholeNumber(weight.value) || 0)).forEach((text, i) => fill(rows[i].part, text));
  }
  list.element.addEventListener("input", show);
  show();
  return list;
}
