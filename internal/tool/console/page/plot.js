import { html, svg } from "./dom.js";
import { timeOfDay } from "./format.js";
import { card } from "./widgets.js";

/** @typedef {import("./api.js").Sample} Sample */

const colours = ["first", "second"];
const [width, height, left, right, top, bottom] = [606, 158, 76, 588, 10, 130];
const shortestSpanMS = 60_000;

/**
 * A line, and the area under it.
 * @param {string} colour
 * @param {number[][]} points
 * @param {number} floor
 */
function trace(colour, points, floor) {
  const area = [[points[0][0], floor], ...points, [points[points.length - 1][0], floor]];
  return svg("g", { class: colour }, svg("polygon", { points: area.join(" ") }), svg("polyline", { points: points.join(" ") }));
}

/**
 * The top of an axis that has a round number halfway up too.
 * @param {number} largest
 * @param {number} unit 1000, or 1024 for bytes
 */
function ceiling(largest, unit) {
  const scale = unit ** Math.floor(Math.log(Math.max(largest, 1)) / Math.log(unit));
  return scale * ([2, 4, 6, 10, 20, 40, 60, 100, 200, 400, 600].find((step) => step * scale >= largest) ?? unit);
}

/**
 * @param {string} title
 * @param {Sample[]} samples
 * @param {[string, keyof Sample][]} series each a label and a field
 * @param {(n: number) => string} format
 * @param {number} unit
 */
export function plot(title, samples, series, format, unit = 1000) {
  const latest = samples[samples.length - 1];
  const span = Math.max(latest.at - samples[0].at, shortestSpanMS);
  const most = ceiling(Math.max(...series.flatMap(([, field]) => samples.map((s) => s[field]))), unit);
  const x = (/** @type {number} */ at) => right - ((latest.at - at) / span) * (right - left);
  const y = (/** @type {number} */ n) => bottom - (n / most) * (bottom - top);

  const grid = [0, most / 2, most].flatMap((n) => [
    svg("line", { x1: left, x2: right, y1: y(n), y2: y(n) }),
    svg("text", { x: left - 8, y: y(n) + 4, "text-anchor": "end" }, format(n)),
  ]);
  const times = ["end", "middle", "start"].map((anchor, i) => {
    const at = latest.at - (i * span) / 2;
    return svg("text", { x: x(at), y: bottom + 17, "text-anchor": anchor }, timeOfDay(at));
  });
  const traces = series.map(([, field], i) => trace(colours[i], samples.map((s) => [x(s.at), y(s[field])]), bottom));
  const legend = series.map(([label, field], i) =>
    html("span", { class: `legend ${colours[i]}` }, html("b", {}, format(latest[field])), label));
  const frame = { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  return card(title, legend, svg("svg", frame, ...grid, ...times, ...traces.reverse()));
}

/**
 * A small plot with no axes, newest on the right.
 * @param {number[]} values
 */
export function sparkline(values) {
  const [width, height] = [200, 24];
  const most = Math.max(...values, 1);
  const step = (width - 2) / Math.max(values.length - 1, 30);
  const points = values.map((n, i) => [width - 1 - (values.length - 1 - i) * step, height - 1 - (n / most) * (height - 3)]);
  return svg("svg", { width, height, role: "img", "aria-label": `at most ${most}` }, trace("first", points, height));
}
