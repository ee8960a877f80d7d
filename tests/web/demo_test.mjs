// One page on the demo world, with its script.
import assert from "node:assert/strict";
import { join, roam, runTests } from "./suite.mjs";

const NAME = "<b id=smuggled>eve";
const SPEECH = "<img src=x id=smuggled> h\u00e9llo";

/** @type {import("./browser.mjs").Page} */
let page;

// The mean red, green and blue of the top and the bottom row of the next frame.
const rowColours = () => page.run(({ stage: { renderer } }) => new Promise((resolve) => {
  const { gl, draw } = renderer;
  renderer.draw = (frame, sharpness) => {
    (renderer.draw = draw).call(renderer, frame, sharpness);
    const width = gl.drawingBufferWidth;
    resolve([gl.drawingBufferHeight - 1, 0].map((row) => {
      const bytes = new Uint8Array(4 * width);
      gl.readPixels(0, row, width, 1, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
      return [0, 1, 2].map((part) =>
        bytes.reduce((sum, byte, i) => sum + (i % 4 === part ? byte : 0), 0) / width);
    }));
  };
}));

await runTests({
  async "the valley is drawn, with a blue sky over lit ground"() {
    page = await join(NAME);
    const [[skyRed, , skyBlue], [, groundGreen]] = await rowColours();
    assert.ok(skyBlue > 160 && skyBlue > skyRed + 20 && groundGreen > 60);
    assert.equal(await page.run(({ stage }) => stage.renderer.gl.getError()), 0);
    const kinds = await page.run(({ stage }) => stage.scenery?.boxes.map(({ kind }) => kind));
    assert.deepEqual([...new Set(kinds)].sort(), ["cottage", "hedge", "house", "stone", "tree"]);
  },

  async "messages go both ways, and a player's words stay text"() {
    await page.shows("figures", "Score");
    await page.tap("Enter");
    await page.call("Input.insertText", { text: SPEECH });
    await page.tap("Enter");
    await page.shows("chat-log", NAME + SPEECH);
    assert.equal(await page.run(() => !!document.getElementById("smuggled")), false);
  },

  async "a portal leads to the crypt, which is dark"() {
    roam("teleport", `guest:${NAME}`, "valley", -36, -34);
    await page.until(({ client }) => (client.player()?.logic.position.z ?? 0) < -30);
    await page.run(({ controls }) => (controls.yaw = Math.PI));
    await page.key("keyDown", "KeyW");
    await page.until(({ stage }) => stage.scenery?.map.name === "crypt");
    const [[, , skyBlue]] = await rowColours();
    assert.ok(skyBlue < 120);
  },
});
