// A space keeps its colour for as long as it lives, on the map, in the table and in events.
import { make } from "./dom.js";

export const NEUTRAL = "#8b98ab";

const PALETTE = [
  "#5aa9f0",
  "#f0a35a",
  "#4fcf9f",
  "#c58af0",
  "#e8d35c",
  "#f07a9c",
  "#56d0dc",
  "#a3cf5a",
  "#8c8cf5",
  "#d9825f",
  "#e89ee0",
  "#7fb5a3",
];

/** @type {Map<string, number>} */
const slots = new Map();

/** @param {import("./types").Process[]} processes */
export function assignColours(processes) {
  const live = new Set(processes.filter(({ role }) => role === "space").map(({ id }) => id));
  for (const id of slots.keys()) if (!live.has(id)) slots.delete(id);
  const taken = new Set(slots.values());
  let slot = 0;
  for (const id of live) {
    if (slots.has(id)) continue;
    while (taken.has(slot)) slot++;
    slots.set(id, slot++);
  }
}

/**
 * Null for anything but a live space.
 * @param {string | null} id
 */
export function colourOf(id) {
  const slot = slots.get(id || "");
  if (slot === undefined) return null;
  // Past the palette, steps of the golden angle keep hues apart.
  return PALETTE[slot] || `hsl(${(slot * 137.5) % 360}, 60%, 64%)`;
}

/** @param {string} id */
export function processName(id) {
  const swatch = make("i", "swatch");
  swatch.style.background = colourOf(id) || "";
  return make("span", "process", swatch, id);
}
