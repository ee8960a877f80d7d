// Surfaces are drawn when the page starts, so it has no images to load.
import { css, dice, noise } from "./maths.js";

/** @typedef {CanvasRenderingContext2D} Pen */

export const MATERIAL = { plain: 0, stone: 1, plaster: 2, tiles: 3, leaves: 4 };
export const TEXTURE_SIDE = 256;

/**
 * @param {number} width
 * @param {number} height
 */
export function newPen(width, height = width) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {Pen} */ (canvas.getContext("2d", { willReadFrequently: true }));
}

/**
 * A picture from the colour of each pixel.
 * @param {number} side
 * @param {(x: number, y: number) => import("./maths").Colour} colourAt
 */
export function computePicture(side, colourAt) {
  const pen = newPen(side);
  const image = pen.createImageData(side, side);
  const bytes = image.data.fill(255);
  for (let i = 0; i < side * side; i++) {
    const colour = colourAt(i % side, Math.floor(i / side));
    for (let part = 0; part < 3; part++) bytes[4 * i + part] = 255 * colour[part];
  }
  pen.putImageData(image, 0, 0);
  return pen.canvas;
}

/** @param {number} level */
const grey = (level) => [level, level, level];

/**
 * Noise that tiles, with so many bumps to a side.
 * @type {(x: number, y: number, bumps: number) => number}
 */
const bumpy = (x, y, bumps) =>
  noise((x * bumps) / TEXTURE_SIDE, (y * bumps) / TEXTURE_SIDE, bumps);

/**
 * How bright a wall of blocks is at a pixel. Every other row is shifted by half a block.
 * @type {(x: number, y: number, columns: number, rows: number) => number}
 */
function blocks(x, y, columns, rows) {
  const v = (y * rows) / TEXTURE_SIDE;
  const u = (x * columns) / TEXTURE_SIDE + (Math.floor(v) % 2) / 2;
  const across = (0.5 - Math.abs((u % 1) - 0.5)) / columns;
  const down = (0.5 - Math.abs((v % 1) - 0.5)) / rows;
  const face = Math.min(1, (Math.min(across, down) * TEXTURE_SIDE) / 2);
  const block = dice(Math.floor(u) % columns, Math.floor(v));
  return 0.66 + face * (0.14 + 0.13 * block) + 0.07 * bumpy(x, y, 32);
}

// One bay of a timber-framed house, with the top of the storey in the first row.
function drawPlaster() {
  const pen = newPen(TEXTURE_SIDE);
  pen.drawImage(computePicture(TEXTURE_SIDE, (x, y) => grey(0.93 + 0.07 * bumpy(x, y, 8))), 0, 0);
  /** @type {(colour: string, ...rectangles: number[][]) => void} */
  const fill = (colour, ...rectangles) => {
    pen.fillStyle = colour;
    for (const [x, y, width, height] of rectangles) pen.fillRect(x, y, width, height);
  };
  const timber = "#6b4a34";
  fill(css(grey(0), 0.1), [0, 0, 256, 26], [80, 160, 96, 12]);
  fill(timber, [0, 0, 256, 12], [0, 244, 256, 12], [0, 0, 8, 256], [248, 0, 8, 256]);
  fill(timber, [88, 62, 80, 96], [0, 156, 256, 8]);
  fill("#4f7a80", [62, 66, 23, 86], [171, 66, 23, 86]);
  fill("#33465e", [95, 69, 30, 39], [131, 69, 30, 39]);
  fill("#4a6482", [95, 113, 30, 39], [131, 113, 30, 39]);
  pen.strokeStyle = timber;
  pen.lineWidth = 8;
  pen.stroke(new Path2D("M4 162L84 248M252 162L172 248"));
  return pen.canvas;
}

// One under the other, in the order of MATERIAL.
export function drawMaterials() {
  const layers = [
    computePicture(1, () => grey(1)),
    computePicture(TEXTURE_SIDE, (x, y) => grey(blocks(x, y, 4, 8))),
    drawPlaster(),
    computePicture(TEXTURE_SIDE, (x, y) => grey(blocks(x, y, 8, 8) - 0.12 + (y % 32) / 180)),
    computePicture(TEXTURE_SIDE, (x, y) =>
      grey(0.45 + 0.3 * bumpy(x, y, 16) + 0.3 * bumpy(x, y, 48))),
  ];
  const pen = newPen(TEXTURE_SIDE, TEXTURE_SIDE * layers.length);
  layers.forEach((layer, i) => {
    pen.drawImage(layer, 0, i * TEXTURE_SIDE, TEXTURE_SIDE, TEXTURE_SIDE);
  });
  return pen.canvas;
}

// Grass in red, paving in green, and clouds or ripples in blue.
export function drawGrain() {
  return computePicture(TEXTURE_SIDE, (x, y) => [
    0.33 + 0.1 * bumpy(x, y, 6) + 0.12 * bumpy(x, y, 32) + 0.12 * bumpy(x, y, 96),
    blocks(x, y, 6, 8) - 0.38,
    0.55 * bumpy(x, y, 5) + 0.27 * bumpy(x, y, 12) + 0.12 * bumpy(x, y, 28)
      + 0.06 * bumpy(x, y, 64),
  ]);
}
