// Runs tests in turn in one browser, and stops at the first that fails.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { argv } from "node:process";
import { Browser } from "./browser.mjs";

export const [build, scratch, site, redisPort] = argv.slice(2);
export const browser = new Browser(`${scratch}/browser`);

/** @type {(program: string, words: string[], input?: string) => string} */
export const output = (program, words, input) =>
  execFileSync(program, words, { encoding: "utf8", input, maxBuffer: 1 << 28 });

/** @param {...string} words */
export const redis = (...words) => output("redis-cli", ["-p", redisPort, ...words]).trim();

/** @param {...(string | number)} words */
export const roam = (...words) =>
  output(`${build}/bin/roam`, [...words.map(String), "--redis", `redis://127.0.0.1:${redisPort}`]);

/** @param {string} name */
export async function join(name) {
  const page = await browser.open(`${site}?quality=low&name=${encodeURIComponent(name)}`);
  await page.shows("state", "playing");
  return page;
}

/** @param {Record<string, () => Promise<unknown>>} tests */
export async function runTests(tests) {
  try {
    for (const [sentence, test] of Object.entries(tests)) {
      await test();
      assert.deepEqual(browser.errors, []);
      console.log(`${(performance.now() / 1000).toFixed().padStart(4)} s  ok  ${sentence}`);
    }
  } finally {
    await browser.close();
  }
}
