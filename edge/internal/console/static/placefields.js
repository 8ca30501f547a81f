// The editor of the places from which a link picks the nearest.
import { Problem } from "./api.js";
import { h } from "./dom.js";
import { field, formDialog, input, labelled } from "./forms.js";
import { readPlaces } from "./placetable.js";
import { rowList } from "./rowlist.js";
import { button } from "./ui.js";
import { destinationControl, urlInput } from "./utmbuilder.js";
import { readDegrees } from "./values.js";

const most = 100;

/** @param {Place} [first] */
function placeRow(first) {
  const url = urlInput("", first?.long_url);
  // A phone's keypad for numbers may have no minus.
  const [lat, lon] = [first?.lat, first?.lon].map((value) => input("", { value }));
  return {
    content: [destinationControl("Go to", url), labelled("Latitude", lat), labelled("Longitude", lon)],
    blank: () => !(url.value + lat.value + lon.value).trim(),
    /** @param {string} place @returns {Place} */
    read(place) {
      [url.name, lat.name, lon.name] = [`${place}/long_url`, `${place}/lat`, `${place}/lon`];
      return { long_url: url.value, lat: readDegrees(lat), lon: readDegrees(lon) };
    },
  };
}

/** @param {Place[] | undefined} places @param {() => unknown} emptied */
export function placeFields(places, emptied) {
  const list = rowList({ name: "nearest", noun: "place", most, make: placeRow, emptied }, places ?? [undefined],
    button("Paste rows", () => paste(""), { icon: "copy", kind: "small" }));

  /** @param {string} text */
  function paste(text) {
    const area = h("textarea", { name: "places", rows: 8, wrap: "off", spellcheck: "false", autocapitalize: "none", placeholder: "https://example.com/berlin, 52.52, 13.40" }, text);
    async function submit() {
      const added = readPlaces(area.value, area.name);
      const blank = list.rows().filter((row) => row.blank());
      const total = list.rows().length - blank.length + added.length;
      if (total > most) throw new Problem(400, `That would make ${total} places, and the most is ${most}`, area.name);
      list.append(added);
      blank.forEach(list.remove);
    }
    formDialog({ title: "Paste places", action: "Add places", submit },
      field("Rows", area, "Copy the address, latitude and longitude from a spreadsheet or a CSV file. With a line of headings, they can be in any order."));
  }

  // One field would run the rows together.
  list.element.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    if (!/[\t\n]/.test(text.trim())) return;
    event.preventDefault();
    /** @type {HTMLElement} */ (list.element.querySelector(".row-actions > button + button")).focus(); // the row may go
    paste(text);
  });
  return list;
}
