// The console's words are English, but numbers and dates follow the visitor's region.
const locale = navigator.languages.find((language) => language.startsWith("en")) ?? "en";

export const count = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 }).format;
export const compact = new Intl.NumberFormat(locale, { notation: "compact", maximumFractionDigits: 1 }).format;
export const percent = new Intl.NumberFormat(locale, { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 }).format;

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10));
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** A formatter that was kept would stay in the time zone where the page was opened. @param {Intl.DateTimeFormatOptions} options */
const dates = (options) => (/** @type {string} */ time) => new Date(time).toLocaleString(locale, options);

export const date = dates({ dateStyle: "medium" });
export const dateTime = dates({ dateStyle: "medium", timeStyle: "short" });
export const hour = dates({ timeStyle: "short" });
/** A day of statistics is the date that its time is written with, whatever the visitor's zone. @param {Intl.DateTimeFormatOptions} options */
const days = (options) => (/** @type {string} */ time) => dates({ ...options, timeZone: "UTC" })(time.slice(0, 10));

export const shortDay = days({ month: "short", day: "numeric" });
export const fullDay = days({ dateStyle: "medium" });

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "Just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : date(time);
}

/** Drops a web address's scheme, and changes nothing else. @param {string} url */
export const bare = (url) => url.replace(/^https?:\/\//, "");

const regions = new Intl.DisplayNames("en", { type: "region" });

/** @param {string} code */
export const country = (code) => (/^[A-Z]{2}$/.test(code) && regions.of(code)) || code;
