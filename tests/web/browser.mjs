// Drives headless Chromium through the DevTools protocol, over a pair of pipes.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";

/** @typedef {import("../../client/web/play/game").Game} Game */

const PATIENCE_MS = 90000;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Browser {
  /** @param {string} profile A folder of its own. */
  constructor(profile) {
    // Chromium has no sandbox for root, and uses software WebGL only if told to.
    this.process = spawn("chromium", [
      "--headless", "--no-sandbox", "--remote-debugging-pipe", `--user-data-dir=${profile}`,
      "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
      "--no-first-run", "--disable-dev-shm-usage", "--disable-gpu", "--enable-unsafe-swiftshader",
    ], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
    /** @type {Map<number, (answer: any) => void>} */
    this.waiting = new Map();
    /** @type {string[]} Exceptions that no page caught. */
    this.errors = [];
    this.sent = 0;

    let unread = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop() ?? "";
      for (const message of messages) this.take(JSON.parse(message));
    });
    this.exited = new Promise((resolve) => this.process.on("exit", resolve));
  }

  /** @param {any} message */
  take(message) {
    this.waiting.get(message.id)?.(message);
    this.waiting.delete(message.id);
    if (message.method === "Runtime.exceptionThrown") {
      const { exception, text } = message.params.exceptionDetails;
      this.errors.push(exception?.description ?? text);
    }
  }

  /**
   * @param {string} method
   * @param {object | undefined} params
   * @param {string} [sessionId]
   * @returns {Promise<any>}
   */
  call(method, params, sessionId) {
    const id = ++this.sent;
    this.process.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`${method} got no answer`)), PATIENCE_MS);
      this.waiting.set(id, ({ result, error }) => {
        clearTimeout(timer);
        if (error) reject(new Error(`${method}: ${error.message}`));
        else resolve(result);
      });
    });
  }

  /**
   * Opens a window.
   * @param {string} url
   */
  async open(url, width = 480, height = 300) {
    const target = await this.call("Target.createTarget", { url: "about:blank", newWindow: true });
    const { sessionId } = await this.call("Target.attachToTarget", { ...target, flatten: true });
    const page = new Page(this, sessionId, target.targetId);
    await page.call("Runtime.enable");
    await page.call("Emulation.setDeviceMetricsOverride",
      { width, height, deviceScaleFactor: 1, mobile: false });
    await page.call("Page.navigate", { url });
    return page;
  }

  async close() {
    this.process.kill();
    await this.exited;
  }
}

export class Page {
  /**
   * @param {Browser} browser
   * @param {string} sessionId
   * @param {string} targetId
   */
  constructor(browser, sessionId, targetId) {
    this.browser = browser;
    this.sessionId = sessionId;
    this.targetId = targetId;
  }

  /**
   * @param {string} method
   * @param {object} [params]
   */
  call(method, params) {
    return this.browser.call(method, params, this.sessionId);
  }

  /**
   * Runs a function in the page. It sees the page's game and its argument, and nothing from here.
   * @template T
   * @param {(game: Game & { client: {} }, argument: any) => T} work
   * @param {unknown} [argument]
   * @returns {Promise<Awaited<T>>}
   */
  async run(work, argument) {
    const expression = `(async () => {
      if (document.readyState !== "complete") await new Promise((go) => (window.onload = go));
      const game = await (await import("/play/main.js")).started;
      return (${work})(game, ${JSON.stringify(argument)});
    })()`;
    const { result, exceptionDetails } =
      await this.call("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
    if (exceptionDetails) throw new Error(result.description);
    return result.value;
  }

  /**
   * Runs it until what it returns is true, and returns that.
   * @template T
   * @param {(game: Game & { client: {} }, argument: any) => T} condition
   * @param {unknown} [argument]
   */
  async until(condition, argument) {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
      const value = await this.run(condition, argument);
      if (value) return value;
      if (this.browser.errors.length) throw new Error(this.browser.errors[0]);
    }
    const text = await this.run(() => document.body.innerText);
    throw new Error(`never true: ${condition} of ${JSON.stringify(argument)}\nThe page says:\n${text}`);
  }

  /**
   * Waits until an element shows some text.
   * @param {string} id
   * @param {string} text
   */
  shows(id, text) {
    return this.until((_, wanted) =>
      document.getElementById(wanted.id)?.innerText.includes(wanted.text), { id, text });
  }

  /**
   * @param {"keyDown" | "keyUp"} type
   * @param {string} code
   */
  key(type, code) {
    const enter = code === "Enter" ? { key: code, text: "\r", windowsVirtualKeyCode: 13 } : {};
    return this.call("Input.dispatchKeyEvent", { type, code, ...enter });
  }

  /** @param {string} code */
  async tap(code) {
    await this.key("keyDown", code);
    await this.key("keyUp", code);
  }

  /** @param {string} path Of a PNG or a JPEG. */
  async screenshot(path) {
    const format = path.endsWith(".png") ? { format: "png" } : { format: "jpeg", quality: 88 };
    writeFileSync(path, (await this.call("Page.captureScreenshot", format)).data, "base64");
  }

  close() {
    return this.browser.call("Target.closeTarget", { targetId: this.targetId });
  }
}
