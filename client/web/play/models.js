// Characters, put together on each frame from four shapes.
import { ink } from "./glow.js";
import { above, add, clamp, mix, rgb, shade, vec } from "./maths.js";
import { Mesh } from "./mesh.js";

/** @typedef {import("./maths").Vec3} Vec3 */
/** @typedef {import("./actors").Actor} Actor */
/** @typedef {keyof typeof SHAPES} Shape */
/** @typedef {Record<Shape, number[]>} Parts Each shape's instances. */

export const INSTANCE_SIZES = [3, 3, 3, 3, 4]; // Three axes, an origin, and a colour with shine.

const WHITE = [1, 1, 1];
const SKIN = rgb("#f3c9a5");
const LEATHER = rgb("#5b4030");
const GOLD = rgb("#ffc93c");
const FUR = rgb("#666a78");
const DARK = rgb("#1c1c26");

/** @type {(profile: number[][], sides: number) => Mesh} */
const turned = (profile, sides) => new Mesh().lathe(vec(0, 0, 0), profile, sides, WHITE);

// Each fills a cube of 1 m around the origin.
export const SHAPES = {
  box: new Mesh().box({ minX: -0.5, minZ: -0.5, maxX: 0.5, maxZ: 0.5 }, -0.5, 0.5, WHITE),
  ball: turned([[0, -0.5], [0.38, -0.34], [0.5, 0], [0.38, 0.34], [0, 0.5]], 8),
  cone: turned([[0, -0.5], [0.5, -0.5], [0, 0.5]], 8),
  drum: turned([[0, -0.5], [0.5, -0.5], [0.38, 0.5], [0, 0.5]], 10),
};

/** @returns {Parts} */
export const noParts = () => ({ box: [], ball: [], cone: [], drum: [] });

// Places shapes in a character's own frame: x to its right, y up and z ahead.
class Rig {
  /**
   * @param {Parts} parts
   * @param {Actor} actor
   * @param {number} yaw
   * @param {number} lean Forward, about the feet.
   */
  constructor(parts, actor, yaw, lean) {
    this.parts = parts;
    this.feet = above(actor.pose.position, 0.25 * actor.fallen);
    this.flash = actor.flash;
    this.size = actor.size;
    this.lean = lean - 1.5 * actor.fallen;
    this.sine = Math.sin(yaw);
    this.cosine = Math.cos(yaw);
  }

  /** @type {(x: number, y: number, z: number, pitch: number) => number[]} */
  turn(x, y, z, pitch) {
    const [sine, cosine] = [Math.sin(pitch) * this.size, Math.cos(pitch) * this.size];
    const [right, up, ahead] = [x * this.size, y * cosine - z * sine, y * sine + z * cosine];
    return [right * this.cosine + ahead * this.sine, up, ahead * this.cosine - right * this.sine];
  }

  /**
   * Returns where the part is in the world.
   * @param {Shape} shape
   * @param {number[]} place
   * @param {number[]} size
   * @param {number[]} colour
   */
  put(shape, [x, y, z], [width, height, depth], colour, pitch = 0, shine = 0) {
    const tilt = this.lean + pitch;
    const [east, up, north] = this.turn(x, y, z, this.lean);
    const at = add(this.feet, vec(east, up, north));
    this.parts[shape].push(
      ...this.turn(width, 0, 0, tilt), ...this.turn(0, height, 0, tilt),
      ...this.turn(0, 0, depth, tilt), at.x, at.y, at.z,
      ...mix(colour, WHITE, this.flash), Math.max(shine, this.flash));
    return at;
  }

  /**
   * A shape that hangs from a joint and swings forward.
   * @type {(shape: Shape, joint: number[], size: number[], colour: number[], by: number) => void}
   */
  limb(shape, [x, y, z], size, colour, by) {
    const middle = [x, y - (Math.cos(by) * size[1]) / 2, z + (Math.sin(by) * size[1]) / 2];
    this.put(shape, middle, size, colour, -by);
  }
}

/** @typedef {import("./glow").Glow} Glow */
/** @typedef {(parts: Parts, glow: Glow, actor: Actor, time: number) => void} Model */

/** @type {Model} */
function wizard(parts, glow, actor, time) {
  const { colour, pose, pace } = actor;
  const rig = new Rig(parts, actor, pose.yaw, 0.1 * pace);
  const swing = pose.motion === "grounded" ? Math.sin(actor.stride) * pace : 0.7;
  const y = 0.06 * Math.abs(swing) + 0.012 * Math.sin(2 * time + actor.seed);
  const deep = shade(colour, 0.68);
  for (const side of [-1, 1]) {
    rig.limb("box", [0.13 * side, 0.5, 0], [0.16, 0.5, 0.2], LEATHER, 0.9 * swing * side);
  }
  rig.put("drum", [0, 0.6 + y, 0], [0.76, 0.56, 0.66], colour);
  rig.put("drum", [0, 0.9 + y, 0], [0.62, 0.09, 0.54], GOLD);
  rig.put("drum", [0, 1.1 + y, 0], [0.58, 0.42, 0.48], colour);
  rig.put("drum", [0, 1.2 + y, -0.02], [0.76, 0.26, 0.6], deep);
  rig.put("ball", [0, 1.47 + y, 0], [0.44, 0.44, 0.44], SKIN);
  for (const x of [-0.08, 0.08]) rig.put("box", [x, 1.49 + y, 0.19], [0.05, 0.07, 0.04], DARK);
  rig.put("drum", [0, 1.63 + y, -0.02], [0.82, 0.06, 0.82], deep, -0.12);
  rig.put("cone", [0, 1.91 + y, -0.08], [0.46, 0.56, 0.46], colour, -0.22);

  const raised = clamp(actor.casting * 5);
  rig.limb("drum", [-0.33, 1.27 + y, 0], [0.2, 0.5, 0.2], deep, 0.8 * swing);
  rig.limb("drum", [0.33, 1.27 + y, 0], [0.2, 0.5, 0.2], deep, 0.7 + 0.8 * raised);
  const [tilt, hand, ahead] = [0.1 + 0.6 * raised, 0.95 + 0.25 * raised + y, 0.34 + 0.14 * raised];
  rig.put("box", [0.38, hand, ahead], [0.05, 1.5, 0.05], LEATHER, tilt);
  const tip = [0.38, hand + 0.8 * Math.cos(tilt), ahead + 0.8 * Math.sin(tilt)];
  actor.muzzle = rig.put("ball", tip, [0.16, 0.16, 0.16], mix(actor.magic, WHITE, 0.4), 0, 1);
  if (!actor.dead) glow.ball(actor.muzzle, 0.4 + 0.5 * raised, ink(actor.magic, 0.9));
}

/** @type {Model} */
function wolf(parts, _glow, actor, time) {
  const rig = new Rig(parts, actor, actor.pose.yaw, 0);
  const swing = 0.8 * Math.sin(actor.stride) * actor.pace;
  const pale = mix(FUR, WHITE, 0.45);
  rig.put("ball", [0, 0.68, -0.15], [0.5, 0.5, 1.15], FUR);
  rig.put("ball", [0, 0.76, 0.3], [0.62, 0.66, 0.7], shade(FUR, 0.85));
  rig.put("ball", [0, 0.96, 0.68], [0.42, 0.4, 0.46], FUR);
  rig.put("drum", [0, 0.9, 0.96], [0.22, 0.3, 0.2], pale, Math.PI / 2);
  rig.put("cone", [0, 0.8, -0.92], [0.2, 0.6, 0.2], pale, -1.3 + 0.2 * Math.sin(7 * time));
  for (const side of [-1, 1]) {
    rig.put("cone", [0.12 * side, 1.2, 0.62], [0.15, 0.24, 0.12], DARK);
    rig.put("box", [0.11 * side, 1.02, 0.86], [0.07, 0.05, 0.05], [1, 0.25, 0.15], 0, 1);
    for (const end of [-1, 1]) {
      rig.limb("box", [0.16 * side, 0.56, 0.42 * end], [0.12, 0.56, 0.14], FUR, swing * side * end);
    }
  }
}

/** @type {Model} */
function coin(parts, glow, actor, time) {
  const rig = new Rig(parts, actor, 2.5 * time + actor.seed, 0);
  const y = 0.85 + 0.12 * Math.sin(2 * time + actor.seed);
  const at = rig.put("ball", [0, y, 0], [0.62, 0.62, 0.16], GOLD, 0, 0.45);
  glow.ball(at, 0.9, ink(GOLD, 0.5, 0.2));
}

/** @type {Model} */
function stranger(parts, _glow, actor) {
  const rig = new Rig(parts, actor, actor.pose.yaw, 0);
  rig.put("drum", [0, 0.6, 0], [0.8, 1.2, 0.8], actor.colour);
  rig.put("ball", [0, 1.4, 0.1], [0.5, 0.5, 0.6], actor.colour);
}

// By an entity's kind. `height` is where its label goes, and `dot` its colour on the minimap.
const KINDS = [
  { draw: wizard, height: 2.3, isTarget: true, dot: "#fff" },
  { draw: wolf, height: 1.5, isTarget: true, dot: "#ff5f55" },
  { draw: coin, height: 1.2, isTarget: false, dot: "#ffc93c" },
];

const OTHER_KIND = { draw: stranger, height: 1.9, isTarget: true, dot: "#ccc" };

/** @param {number} kind */
export const modelOf = (kind) => KINDS[kind] ?? OTHER_KIND;
