// Campaign parameters in a URL. It is treated as text, since parsing one and writing it out respells it.

/** @param {string} url */
function cut(url) {
  const [, base, query, fragment] = /^([^?#]*)(?:\?([^#]*))?(.*)$/s.exec(url) ?? [];
  return { base, pairs: query === undefined ? [] : query.split("&"), fragment };
}

/** @param {string} pair @returns {string[]} its name and its value */
const decode = (pair) => [...new URLSearchParams(`&${pair}`)][0] ?? [];

/** Not every site reads + as a space. @param {string} value */
const encode = (value) => String(new URLSearchParams({ "": value })).slice(1).replaceAll("+", "%20");

/** @param {string} url @param {string} name */
export const parameter = (url, name) => cut(url).pairs.map(decode).find(([found]) => found === name)?.[1] ?? "";

/** Sets a parameter where it stands, or at the end of the query. An empty value removes it. @param {string} url @param {string} name @param {string} value */
export function withParameter(url, name, value) {
  const { base, pairs, fragment } = cut(url);
  const first = pairs.findIndex((pair) => decode(pair)[0] === name);
  const next = pairs.filter((pair) => decode(pair)[0] !== name);
  if (value && first >= 0) next.splice(first, 0, `${pairs[first].split("=")[0]}=${encode(value)}`);
  else if (value) next.splice(next.at(-1) === "" ? -1 : next.length, 1, `${name}=${encode(value)}`);
  return `${base}${next.length ? "?" : ""}${next.join("&")}${fragment}`;
}
