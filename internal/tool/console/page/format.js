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

/** @param {number} ms */
export const milliseconds = (ms) => scaled(ms, [["ms", 1], ["s", 1e3], ["min", 6e4], ["h", 3.6e6], ["days", 8.64e7]]);

/** @param {number} unixMS */
export const timeOfDay = (unixMS) => new Date(unixMS).toLocaleTimeString("en-GB");
