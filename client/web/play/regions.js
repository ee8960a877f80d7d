// Who owns what. The protocol does not tell a client, so the page asks its gateway's /regions.json.
import { element } from "./dom.js";
import { css, rgb, shade } from "./maths.js";

/** @typedef {{ columns: number, rows: number, owners: number[], portals: Area[] }} Grid */
/** @typedef {import("./mesh").Area} Area */

const POLL_MS = 2000;
const TINTS = ["#3d9bff", "#ff9433", "#c06bff", "#ff5c8a", "#27d6c4", "#f2d73c", "#7d7dff", "#9be04a"]
  .map(rgb);

/** @param {bigint} space As `roam status` prints it. */
export const spaceId = (space) => space.toString(16).padStart(12, "0");

export class Regions {
  constructor() {
    /** @type {string[]} */
    this.spaces = [];
    /** @type {Grid[]} */
    this.maps = [];
    /** @type {string[]} Every space that has been seen, so that each keeps its colour. */
    this.seen = [];
    this.text = "";
  }

  async poll() {
    try {
      const response = await fetch("regions.json", { cache: "no-store" });
      if (response.status === 404) return; // Served from elsewhere, the page does without.
      const text = await response.text();
      ({ spaces: this.spaces, maps: this.maps } = JSON.parse(text));
      this.text = text;
      for (const id of [...this.spaces].sort()) this.colourOf(id);
    } catch (error) {
      // The gateway is away, which the client reports. What was last known stays.
    }
    setTimeout(() => this.poll(), POLL_MS);
  }

  /** @param {string} id */
  colourOf(id) {
    if (!this.seen.includes(id)) this.seen.push(id);
    return TINTS[this.seen.indexOf(id) % TINTS.length];
  }

  /**
   * Null if nobody is known to own it.
   * @type {(map: number, column: number, row: number) => number[] | null}
   */
  tintAt(map, column, row) {
    const grid = this.maps[map];
    if (!grid || column < 0 || column >= grid.columns) return null;
    const id = this.spaces[grid.owners[row * grid.columns + column]];
    return id ? this.colourOf(id) : null;
  }

  /**
   * A pixel for each region, with the south in the first row.
   * @param {number} map
   */
  picture(map) {
    const { columns = 1, rows = 1 } = this.maps[map] ?? {};
    const image = new ImageData(columns, rows);
    for (let i = 0; i < columns * rows; i++) {
      const tint = this.tintAt(map, i % columns, Math.floor(i / columns));
      if (tint) image.data.set([...shade(tint, 255), 255], 4 * i);
    }
    return image;
  }

  /** @param {string} id */
  badge(id) {
    const swatch = element("i", {});
    swatch.style.background = css(this.colourOf(id));
    return element("span", { className: "space", title: id }, swatch, id.slice(0, 6));
  }
}
