// Reads a map through libroam: its terrain's heights, and its solids merged into few boxes.

/** @typedef {import("../lib/roam").Client} Client */
/** @typedef {import("./mesh").Area & { bottom: number, top: number, kind: string }} Box */
/** @typedef {(x: number, z: number, top: number, ground: number) => string} Classify */

export const STONE = "stone";

/** @type {(client: Client, x: number, z: number) => number} */
export const terrainAt = (client, x, z) => client.mapGround({ x, y: -1e5, z });

/**
 * Joins the boxes that meet along one axis and match along the other.
 * @param {Box[]} boxes
 * @param {"X" | "Z"} along
 * @param {"X" | "Z"} across
 */
function join(boxes, along, across) {
  const [low, high] = /** @type {const} */ ([`min${along}`, `max${along}`]);
  /** @type {Map<string, Box>} */
  const latest = new Map();
  return boxes.sort((a, b) => a[low] - b[low]).filter((box) => {
    // Stone keeps its exact shape. A house or a tree stays in one piece on a slope.
    const heights = box.kind === STONE ? `${box.bottom} ${box.top}` : box.kind;
    const key = `${box[`min${across}`]} ${box[`max${across}`]} ${heights}`;
    const before = latest.get(key);
    if (!before || before[high] !== box[low]) return latest.set(key, box);
    before[high] = box[high];
    before.bottom = Math.min(before.bottom, box.bottom);
    before.top = Math.max(before.top, box.top);
    return false;
  });
}

/**
 * @param {Client} client
 * @param {import("../lib/types").WorldMap} map
 * @param {Classify} classify
 * @returns {Box[]}
 */
export function readSolids(client, map, classify) {
  /** @type {(cell: number, origin: number) => number} */
  const metres = (cell, origin) => origin + cell * map.cellSize;
  const strips = [];
  for (let index = 0, chunk; (chunk = client.mapChunk(index)); index++) {
    const cells = [];
    for (let z = chunk.z; z < chunk.z + map.chunkCells; z++) {
      for (let x = chunk.x; x < chunk.x + map.chunkCells; x++) {
        for (const { bottom, top } of client.mapColumn(x, z)) {
          const [minX, minZ] = [metres(x, map.minX), metres(z, map.minZ)];
          const [maxX, maxZ] = [metres(x + 1, map.minX), metres(z + 1, map.minZ)];
          const ground = terrainAt(client, minX, minZ);
          const kind = bottom > ground + 1 ? STONE : classify(minX, minZ, top, ground);
          cells.push({ minX, minZ, maxX, maxZ, bottom, top, kind });
        }
      }
    }
    strips.push(...join(cells, "X", "Z"));
  }
  return join(join(strips, "X", "Z"), "Z", "X");
}
