// Numbers as an operator reads them.

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en");

/** @param {number} value */
export const decimal = (value) => (value < 9.95 ? value.toFixed(1) : count(value));

/** @param {number} us */
export const milliseconds = (us) => `${us < 995 ? (us / 1000).toFixed(2) : decimal(us / 1000)} ms`;

/** @param {number} usPerSecond */
export const processor = (usPerSecond) => `${decimal(usPerSecond / 1e4)}%`;

/** @param {number} bytes */
export function byteRate(bytes) {
  return bytes < 1e6 ? `${decimal(bytes / 1e3)} kB/s` : `${decimal(bytes / 1e6)} MB/s`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} d`;
}

/**
 * @param {number} value
 * @param {string} noun
 */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} ms */
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");

/**
 * @param {import("./types").Series} series
 * @param {(value: number) => string} format
 */
export function newest(series, format) {
  const value = series[series.length - 1];
  return typeof value === "number" ? format(value) : "–";
}
