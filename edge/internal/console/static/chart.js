import { div, fill, h, span, svg } from "./dom.js";
import { compact, count, dateTime, fullDay, hour, percent, plural, shortDay } from "./format.js";
import { clockNote } from "./periods.js";

const gridLines = 4;

/** The lowest top for the axis that gives whole, round steps. @param {number} most */
function axisTop(most) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, most / gridLines)));
  const steps = [1, 1.5, 2, 3, 4, 5, 6, 8, 10].map((step) => step * magnitude);
  return gridLines * (steps.find((step) => Number.isInteger(step) && step * gridLines >= most) ?? most);
}

/**
 * Clicks over time. The drawing stretches and its labels are HTML, so it fits any width without
 * being drawn again. The pointer or the arrow keys pick a point.
 * @param {Stats} stats @param {number} [first] the point that is picked to begin with
 */
export function timeChart(stats, first = stats.series.length - 1) {
  const { series, interval, clicks, tz } = stats;
  const last = series.length - 1;
  const top = axisTop(Math.max(...series.map((point) => point.clicks)));
  const x = (/** @type {number} */ i) => (100 * i) / Math.max(1, last);
  const y = (/** @type {number} */ n) => 100 - (100 * n) / top;
  const line = series.map((point, i) => `${i ? "L" : "M"}${x(i)} ${y(point.clicks)}`).join("");

  const tip = div("chart-tip");
  const cursor = div("chart-cursor", tip);
  let picked = last;
  /** @param {number} i */
  function pick(i) {
    picked = Math.min(last, Math.max(0, i));
    const point = series[picked];
    const when = interval === "hour" ? dateTime(point.time) : fullDay(point.time);
    cursor.style.setProperty("--x", `${x(picked)}%`);
    cursor.style.setProperty("--y", `${y(point.clicks)}%`);
    cursor.classList.toggle("flipped", x(picked) > 50);
    fill(tip, span("muted", interval === "day" && !tz ? `${when} (UTC)` : when), h("strong", {}, plural(point.clicks, "click")));
    plot.ariaValueNow = String(picked);
    plot.ariaValueText = `${when}: ${plural(point.clicks, "click")}`;
  }
  /** @param {PointerEvent} event */
  function point(event) {
    const box = plot.getBoundingClientRect();
    pick(Math.round((last * (event.clientX - box.left)) / box.width));
  }
  /** @param {KeyboardEvent} event */
  function step(event) {
    const next = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    pick(next);
  }

  const every = Math.ceil(series.length / 7);
  const plot = h("div", {
    class: "chart-plot", tabindex: 0, role: "slider", "aria-label": `Clicks by ${interval}`, "aria-valuemin": 0, "aria-valuemax": last,
    onpointermove: point, onpointerdown: point, onkeydown: step,
  },
  Array.from({ length: gridLines + 1 }, (_, i) => h("span", { class: "chart-grid", "--y": `${100 - (100 * i) / gridLines}%` }, span("", compact((top * i) / gridLines)))),
  svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    svg("linearGradient", { id: "fade", x2: 0, y2: 1 }, svg("stop", { "stop-opacity": 0.25 }), svg("stop", { offset: 1, "stop-opacity": 0 })),
    svg("path", { d: `${line}V100H0z`, fill: "url(#fade)" }),
    svg("path", { class: "chart-line", d: line })),
  div("chart-times", series.map(({ time }, i) =>
    i % every === Math.floor(every / 2) && h("span", { "--x": `${x(i)}%` }, interval === "hour" ? hour(time) : shortDay(time)))),
  !clicks && h("p", { class: "chart-empty" }, "No clicks in this period. A new click shows here within 15 seconds."),
  cursor);
  pick(first);
  return [div("chart", plot), h("p", { class: "hint note" }, clockNote(stats))];
}

/** Shares of a whole, largest first. @param {Record<string, number>} counts @param {(name: string) => Child} label @param {boolean} [zeros] keeps the rows that have none */
export function bars(counts, label, zeros) {
  const rows = Object.entries(counts).filter(([, n]) => n || zeros).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
  const total = rows.reduce((sum, [, n]) => sum + n, 0);
  if (!total) return h("p", { class: "bars-empty" }, "No clicks in this period");
  return h("ol", { class: "bars", tabindex: rows.length > 6 ? 0 : undefined }, rows.map(([name, n]) =>
    h("li", {},
      h("span", { class: "bar", "--share": `${(100 * n) / rows[0][1]}%`, title: name }, label(name)),
      span("number", count(n)), span("number muted", percent(n / total)))));
}
