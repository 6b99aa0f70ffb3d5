const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const short = (n) => compact.format(n);

/**
 * Shows n in the largest unit that it fills.
 * @param {number} n
 * @param {[string, number][]} units each with its size, smallest first
 */
function scaled(n, units) {
  const [name, size] = units.findLast(([, size]) => n >= size) ?? units[0];
  return `${rough.format(n / size)} ${name}`;
}

/** @param {number} n */
export const bytes = (n) => scaled(n, [["B", 1], ["KiB", 2 ** 10], ["MiB", 2 ** 20], ["GiB", 2 ** 30], ["TiB", 2 ** 40]]);

/** @param {number} us */
export const microseconds = (us) => scaled(us, [["µs", 1], ["ms", 1e3], ["s", 1e6]]);

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Shows a time as a clock would, in at most two units.
 * @param {number} ms
 */
export function milliseconds(ms) {
  if (ms < 1000) {
    return `${count(Math.max(ms, 0))} ms`;
  }
  /** @type {[string, number][]} */
  const units = [["d", 8.64e7], ["h", 3.6e6], ["min", 6e4], ["s", 1e3]];
  const largest = units.findIndex(([, size]) => ms >= size);
  return units.slice(largest, largest + 2).flatMap(([name, size], i) => {
    const n = Math.floor((i ? ms % units[largest][1] : ms) / size);
    return n ? [`${count(n)} ${name}`] : [];
  }).join(" ");
}

/** @param {number} unixMS */
export const timeOfDay = (unixMS) => new Date(unixMS).toLocaleTimeString("en-GB");

/**
 * Local time, with the date in the order of ISO 8601, which Swedish has.
 * @param {number} unixMS
 */
export const dateAndTime = (unixMS) => new Date(unixMS).toLocaleString("sv-SE");

/** @param {string} text an error's, which may lack a capital and a full stop */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
