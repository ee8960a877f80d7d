// Builds lit triangles. Corners go clockwise as seen from outside.
import { TAU, cross, shade, sub, unit, vec } from "./maths.js";
import { MATERIAL } from "./textures.js";

/** @typedef {import("./maths").Vec3} Vec3 */
/** @typedef {import("./maths").Colour} Colour */
/** @typedef {{ minX: number, minZ: number, maxX: number, maxZ: number }} Area */

export const VERTEX_SIZES = [3, 3, 3, 3]; // Position, normal, colour, and place in the materials.
export const QUAD_CORNERS = [0, 1, 2, 0, 2, 3];

/**
 * An area's corners, in the order that walls are built around it.
 * @type {(area: Area, y: number, margin?: number) => Vec3[]}
 */
export const cornersOf = ({ minX, minZ, maxX, maxZ }, y, margin = 0) => [
  vec(minX - margin, y, minZ - margin),
  vec(maxX + margin, y, minZ - margin),
  vec(maxX + margin, y, maxZ + margin),
  vec(minX - margin, y, maxZ + margin),
];

export class Mesh {
  constructor() {
    /** @type {number[]} */
    this.values = [];
  }

  /**
   * @param {Vec3} at
   * @param {Vec3} normal
   * @param {Colour} colour
   * @param {number[]} texel
   */
  vertex(at, normal, colour, texel) {
    this.values.push(at.x, at.y, at.z, normal.x, normal.y, normal.z, ...colour, ...texel);
  }

  /**
   * A flat face. Its pattern is laid out by position, 4 m to a repeat, unless `texels` are given.
   * @param {Vec3[]} corners
   * @param {Colour} colour
   * @param {number} material
   * @param {{ foot?: number, texels?: number[][] }} options `foot` darkens the first and last.
   */
  quad(corners, colour, material = MATERIAL.plain, { foot = 1, texels } = {}) {
    const normal = unit(cross(sub(corners[2], corners[0]), sub(corners[3], corners[1])));
    const slope = Math.hypot(normal.x, normal.z);
    for (const i of QUAD_CORNERS) {
      const { x, y, z } = corners[i];
      const along = Math.abs(normal.x) > Math.abs(normal.z) ? z : x;
      const texel = texels?.[i] ?? (slope < 0.1 ? [x / 4, z / 4] : [along / 4, -y / slope / 4]);
      this.vertex(corners[i], normal, shade(colour, i % 3 ? 1 : foot), [...texel, material]);
    }
  }

  /**
   * The faces between two rings of corners.
   * @param {Vec3[]} lower
   * @param {Vec3[]} upper
   * @param {Colour} colour
   * @param {number} [material]
   * @param {number} [foot]
   */
  band(lower, upper, colour, material, foot) {
    lower.forEach((corner, i) => {
      const next = (i + 1) % lower.length;
      this.quad([corner, upper[i], upper[next], lower[next]], colour, material, { foot });
    });
  }

  /**
   * @param {Area} area
   * @param {number} bottom
   * @param {number} top
   * @param {Colour} colour
   * @param {number} [material]
   * @param {number} [foot]
   */
  box(area, bottom, top, colour, material, foot) {
    const [lower, upper] = [cornersOf(area, bottom), cornersOf(area, top)];
    this.band(lower, upper, colour, material, foot);
    this.quad(lower, colour, material);
    this.quad(upper.reverse(), colour, material);
    return this;
  }

  /**
   * Turns a profile about the vertical.
   * @param {Vec3} centre
   * @param {number[][]} profile Radius and height, from the bottom up.
   * @param {number} sides
   * @param {Colour} colour
   * @param {number} [foot]
   */
  lathe(centre, profile, sides, colour, foot) {
    const rings = profile.map(([radius, y]) => Array.from({ length: sides }, (_, i) => {
      const angle = ((i + 0.5) * TAU) / sides + centre.x;
      const [x, z] = [radius * Math.cos(angle), radius * Math.sin(angle)];
      return vec(centre.x + x, centre.y + y, centre.z + z);
    }));
    rings.slice(1).forEach((ring, i) => this.band(rings[i], ring, colour, MATERIAL.plain, foot));
    return this;
  }
}
