// Places, from rows that were copied out of a spreadsheet or a CSV file.
import { Problem } from "./api.js";
import { plural } from "./format.js";
import { degrees } from "./values.js";

/** @param {string} line @param {string} separator */
function cellsOf(line, separator) {
  const cell = new RegExp(` *(?:"((?:[^"]|"")*)" *|([^${separator}]*))${separator}`, "gy");
  return [...(line + separator).matchAll(cell)].map(([, quoted, plain]) => (quoted?.replaceAll('""', '"') ?? plain).trim());
}

const headings = [/url|link|destination|website/i, /^lat(itude)?\b/i, /^(lon|long|lng|longitude)\b(?!.url)/i];

/** The columns are the address, the latitude and the longitude, unless a heading says otherwise. @param {string} text @param {string} field takes a refusal @returns {Place[]} */
export function readPlaces(text, field) {
  const lines = text.split(/\r\n?|\n/).map((line, i) => ({ line, number: i + 1 })).filter(({ line }) => /[^\s,;]/.test(line));
  const separator = ["\t", ";"].find((sign) => lines.every(({ line }) => line.split(sign).length >= 3)) ?? (text.includes("\t") ? "\t" : ",");
  const rows = lines.map(({ line, number }) => ({ cells: cellsOf(line.replace(/^\uFEFF/, ""), separator), number }));
  const top = rows[0]?.cells ?? [];
  const hasHeading = !top.some((cell) => cell.includes(":") || Number.isFinite(degrees(cell)));
  const named = headings.map((heading) => (hasHeading ? top.findIndex((cell) => heading.test(cell)) : -1));
  // An address under another heading is in the first column that is left.
  if (named[0] < 0) named[0] = top.findIndex((_, i) => !named.includes(i));
  const [[url, lat, lon], width] = named.includes(-1) ? [[0, 1, 2], 3] : [named, top.length];

  const places = rows.slice(hasHeading ? 1 : 0).map(({ cells, number }) => {
    /** @param {string} fault */
    const refused = (fault) => new Problem(400, `Line ${number} ${fault}`, field);
    /** @param {number} column @param {string} name */
    function coordinate(column, name) {
      if (!Number.isFinite(degrees(cells[column]))) throw refused(`has “${cells[column].slice(0, 40)}” for its ${name}, which is not a number of degrees`);
      return degrees(cells[column]);
    }
    const found = cells.findLastIndex(Boolean) + 1;
    if (found > width) throw refused(`has ${found} columns, where ${width} were expected. Put quotes around a value that has a comma, or name the columns in a first line`);
    if (!cells[url] || !cells[lat] || !cells[lon]) throw refused(`needs an address, a latitude and a longitude, and has ${plural(cells.filter(Boolean).length, "value")}`);
    return { long_url: cells[url], lat: coordinate(lat, "latitude"), lon: coordinate(lon, "longitude") };
  });
  if (!places.length) throw new Problem(400, "Paste one place on each line: its address, its latitude and its longitude", field);
  return places;
}
