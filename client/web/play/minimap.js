// The whole map from above, north up, with each region in its owner's colour.
import { TAU, css } from "./maths.js";
import { newPen } from "./textures.js";

export class Minimap {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.side = canvas.width;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.background = newPen(this.side);
    this.fromWorld = new DOMMatrix();
  }

  /**
   * @param {import("./scenery").Scenery} scenery
   * @param {import("./regions").Regions} regions
   */
  setGround(scenery, regions) {
    const { background: pen, side } = this;
    const { map, width, depth } = scenery;
    const scale = side / Math.max(width, depth);
    this.fromWorld = new DOMMatrix().translate(side / 2, side / 2).scale(scale, -scale)
      .translate(-map.minX - width / 2, -map.minZ - depth / 2);
    pen.resetTransform();
    pen.clearRect(0, 0, side, side);
    pen.setTransform(this.fromWorld);
    pen.filter = "saturate(0.15) brightness(0.75) contrast(1.3)";
    pen.drawImage(scenery.plan, map.minX, map.minZ, width, depth);
    pen.filter = "none";
    pen.lineWidth = 1 / scale;
    pen.strokeStyle = "#ffffff40";
    for (let row = 0; row * map.regionSize < depth; row++) {
      for (let column = 0; column * map.regionSize < width; column++) {
        const [x, z] = [column * map.regionSize, row * map.regionSize];
        const region = new Path2D();
        region.rect(map.minX + x, map.minZ + z,
          Math.min(map.regionSize, width - x), Math.min(map.regionSize, depth - z));
        const tint = regions.tintAt(map.index, column, row);
        pen.fillStyle = tint ? css(tint, 0.42) : "transparent";
        pen.fill(region);
        pen.stroke(region);
      }
    }
    pen.fillStyle = "#e2c4ff";
    for (const { minX, minZ } of regions.maps[map.index]?.portals ?? []) {
      pen.fillRect(minX, minZ, 7 / scale, 7 / scale);
    }
  }

  /**
   * @param {import("./actors").Actor[]} actors
   * @param {import("../lib/types").Pose} own
   * @param {number} viewRadius
   */
  draw(actors, own, viewRadius) {
    const { pen, fromWorld } = this;
    /** @param {import("./maths").Vec3} at */
    const place = ({ x, z }) => fromWorld.transformPoint({ x, y: z });
    pen.resetTransform();
    pen.clearRect(0, 0, this.side, this.side);
    pen.drawImage(this.background.canvas, 0, 0);
    for (const { pose, model } of actors) {
      const { x, y } = place(pose.position);
      pen.fillStyle = model.dot;
      pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    }
    const { x, y } = place(own.position);
    pen.translate(x, y);
    pen.rotate(own.yaw);
    Object.assign(pen, { strokeStyle: "#fff", fillStyle: "#fff", lineWidth: 2 });
    pen.beginPath();
    pen.arc(0, 0, viewRadius * fromWorld.a, 0, TAU);
    pen.stroke();
    pen.fill(new Path2D("M0-11L8 9L0 5L-8 9Z"));
  }
}
