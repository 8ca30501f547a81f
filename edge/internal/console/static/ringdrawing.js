// The picture of the ring: an arc for each node's share, a rim outside it, and a stream of dots for
// each hand-over.
import { h, svg } from "./dom.js";
import { percent } from "./format.js";

const radius = { flow: 112, share: 134, rim: 157, label: 174 };
// A node with no slots yet still needs somewhere to be drawn.
const leastTurn = 0.05;

/** @type {Map<string, number>} */
const hues = new Map();

/** A node keeps its hue while the console is open, and the golden angle keeps neighbours apart. @param {string} name */
export function nodeHue(name) {
  if (!hues.has(name)) hues.set(name, [275, 185, 60, 350, 235, 145][hues.size] ?? (hues.size * 137.5) % 360);
  return hues.get(name);
}

/** @param {number} turn clockwise from the top, from 0 to 1 @param {number} r */
const at = (turn, r) => [r * Math.sin(2 * Math.PI * turn), -r * Math.cos(2 * Math.PI * turn)].map((n) => Number(n.toFixed(2)));

/** @param {number} from @param {number} to @param {number} r */
const arc = (from, to, r) => `M${at(from, r)}A${r} ${r} 0 0 1 ${at((from + to) / 2, r)}A${r} ${r} 0 0 1 ${at(to, r)}`;

/** @typedef {{name: string, part: number}} Stretch a part of a rim, in the colour of the named node */

/**
 * @typedef {object} Picture
 * @property {{name: string, share: number, rim: Stretch[], flow?: "in" | "out", silent?: boolean}[]} nodes
 * @property {string} figure
 * @property {string} caption
 * @property {string} legend
 */

/** @param {Picture} picture */
export function drawRing({ nodes, figure, caption, legend }) {
  const whole = nodes.reduce((sum, node) => sum + (node.share || leastTurn), 0);
  let turn = 0;
  const placed = nodes.map((node) => {
    const from = turn;
    turn += (node.share || leastTurn) / whole;
    const gap = nodes.length > 1 ? Math.min(0.003, (turn - from) / 4) : 0;
    return { ...node, from: from + gap, to: turn - gap, middle: (from + turn) / 2, hue: nodeHue(node.name) };
  });

  const flows = placed.flatMap((node) => (node.flow ? placed : []).filter((other) => other.share && !other.flow).map((other) => {
    const [from, to] = node.flow === "in" ? [other, node] : [node, other];
    // The streams go round the figure in the middle, by the shorter way.
    const way = ((to.middle - from.middle + 1.5) % 1) - 0.5;
    const points = Array.from({ length: 25 }, (_, i) => at(from.middle + (way * i) / 24, radius.flow - Math.sin((Math.PI * i) / 24) ** 0.7 * (14 + 44 * Math.abs(way))));
    return svg("path", { class: "flow", "--hue": from.hue, d: `M${points.join("L")}` });
  }));

  const description = placed.map((node) => `${node.name} ${percent(node.share)}`).join(", ");
  return [
    svg("svg", { class: "ring", viewBox: "-270 -205 540 410", role: "img", "aria-label": `Shares of the ring: ${description}` },
      placed.map((node) => svg("g", { "--hue": node.hue },
        svg("title", {}, `${node.name}: ${percent(node.share)}`),
        svg("path", { class: `share ${node.flow ? "changing" : ""} ${node.share && !node.silent ? "" : "vacant"}`, d: arc(node.from, node.to, radius.share) }),
        rim(node),
        nodes.length <= 16 && label(node, nodes.length <= 10))),
      flows,
      svg("text", { class: "ring-figure", y: 4 }, figure),
      svg("text", { class: "ring-caption", y: 8, dy: "1.3em" }, caption)),
    h("p", { class: "hint" }, legend),
  ];
}

/** @param {{from: number, to: number, rim: Stretch[]}} node */
function rim({ from, to, rim: stretches }) {
  let end = from;
  return [
    svg("path", { class: "rim track", d: arc(from, to, radius.rim) }),
    stretches.map(({ name, part }) => {
      const start = end;
      end += part * (to - from);
      return svg("path", { class: "rim", "--hue": nodeHue(name), d: arc(start, end, radius.rim) });
    }),
  ];
}

/** @param {{name: string, share: number, middle: number}} node @param {boolean} withShare */
function label(node, withShare) {
  const [x, y] = at(node.middle, radius.label);
  // Hosts share their domain, and numbered names differ at their ends.
  const host = node.name.length > 12 ? node.name.replace(/\.[a-z].*/i, "") : node.name;
  const name = host.length > 12 ? `${host.slice(0, 5)}…${host.slice(-6)}` : host;
  return svg("text", { class: "ring-label", x, y: y * 1.05 + (withShare ? -3 : 4), "text-anchor": x > 20 ? "start" : x < -20 ? "end" : "middle" },
    name, withShare && svg("tspan", { x, dy: "1.2em" }, percent(node.share)));
}
