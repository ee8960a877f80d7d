// Vectors and colours. Roam's axes are left-handed: x is east, y is up and z is north.

/** @typedef {import("../lib/types").Vec3} Vec3 */
/** @typedef {number[]} Colour Red, green and blue, from 0 to 1. */

export const TAU = 2 * Math.PI;

/** @type {(x: number, y: number, z: number) => Vec3} */
export const vec = (x, y, z) => ({ x, y, z });

/** @type {(a: Vec3, b: Vec3, times?: number) => Vec3} */
export const add = (a, b, times = 1) =>
  vec(a.x + b.x * times, a.y + b.y * times, a.z + b.z * times);

/** @type {(a: Vec3, b: Vec3) => Vec3} */
export const sub = (a, b) => add(a, b, -1);

/** @type {(a: Vec3, metres: number) => Vec3} */
export const above = (a, metres) => vec(a.x, a.y + metres, a.z);

/** @type {(a: Vec3, b: Vec3) => number} */
export const dot = (a, b) => a.x * b.x + a.y * b.y + a.z * b.z;

/** @type {(a: Vec3, b: Vec3) => Vec3} */
export const cross = (a, b) =>
  vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);

/** @type {(a: Vec3, b: Vec3) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);

/** @param {Vec3} a */
export const unit = (a) => add(vec(0, 0, 0), a, 1 / (Math.hypot(a.x, a.y, a.z) || 1));

/** @type {(value: number, low?: number, high?: number) => number} */
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

/** @type {(a: Colour, b: Colour, share: number) => Colour} */
export const mix = (a, b, share) => a.map((part, i) => part + (b[i] - part) * clamp(share));

/** @type {(colour: Colour, factor: number) => Colour} */
export const shade = (colour, factor) => colour.map((part) => part * factor);

/** @param {string} hex Such as "#ffc46b". */
export const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);

/** @type {(colour: Colour, alpha?: number) => string} */
export const css = (colour, alpha = 1) => `rgb(${shade(colour, 255).join(" ")} / ${alpha})`;

/**
 * From 0 to 1, and always the same for the same two whole numbers.
 * @type {(a: number, b: number) => number}
 */
export function dice(a, b) {
  const mixed = Math.imul(a + 71, 0x27d4eb2d) ^ Math.imul(b + 29, 0x165667b1);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 8) / 2 ** 24;
}

/** @param {number} t */
const ease = (t) => t * t * (3 - 2 * t);

/**
 * Smooth noise from 0 to 1, which repeats after `period`.
 * @type {(x: number, y: number, period?: number) => number}
 */
export function noise(x, y, period = 4096) {
  const u = ease(x - Math.floor(x));
  const v = ease(y - Math.floor(y));
  const left = Math.floor(x) % period;
  const top = Math.floor(y) % period;
  const right = (left + 1) % period;
  const bottom = (top + 1) % period;
  return (dice(left, top) * (1 - u) + dice(right, top) * u) * (1 - v)
    + (dice(left, bottom) * (1 - u) + dice(right, bottom) * u) * v;
}
