// Starts the studio and a browser, and works the page as a person would. With SHAPEFIT_BROWSER=firefox it is Firefox.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium, firefox } from "playwright-core";

import { decode } from "../page/api.js";
import { add, dot } from "../page/vectors.js";

const SHAPEFIT = path.resolve(
  process.env.SHAPEFIT ?? `${import.meta.dirname}/../../../target/debug/shapefit`,
);

const DOWNLOADS = ".downloads";
/** In milliseconds. It allows for a model to be built on a busy computer. */
const PATIENCE = 120_000;

/** The browser that a variable names, or else the first of these on the PATH. */
function find(variable, ...names) {
  const folders = process.env.PATH.split(path.delimiter);
  const places = names.flatMap((name) => folders.map((folder) => path.join(folder, name)));
  return (
    process.env[variable] ?? places.find(existsSync) ?? assert.fail(`install ${names[0]}, or set ${variable}`)
  );
}

function launch(downloadsPath) {
  // This channel drives an ordinary Firefox, by WebDriver BiDi. Playwright 1.65 sends it a command that
  // Firefox ESR 153 lacks.
  return process.env.SHAPEFIT_BROWSER === "firefox"
    ? firefox.launch({
        channel: "moz-firefox",
        executablePath: find("FIREFOX", "firefox", "firefox-esr"),
        downloadsPath,
      })
    : chromium.launch({
        executablePath: find("CHROMIUM", "chromium"),
        args: ["--disable-gpu", "--disable-quic"],
        downloadsPath,
      });
}

/** Runs in the page before its own scripts. It counts the calls to the server, and can hold those of a route back. */
function watchTraffic() {
  const [send, traffic] = [fetch, { open: 0, ended: 0, gates: {} }];
  globalThis.traffic = traffic;
  globalThis.fetch = async (url, options) => {
    await traffic.gates[url]?.promise;
    traffic.open++;
    try {
      const response = await send(url, options);
      const bytes = await response.arrayBuffer();
      return Object.assign(response, { arrayBuffer: async () => bytes });
    } finally {
      traffic.open--;
      traffic.ended++;
    }
  };
}

/** Runs in the page, and logs what it throws and does not handle. Firefox's own reports include handled rejections. */
function watchFaults() {
  const report = (error) => console.warn(`fault: ${error}\n${error?.stack}`);
  addEventListener("error", (event) => report(event.error ?? event.message));
  addEventListener("unhandledrejection", (event) =>
    setTimeout(() => event.defaultPrevented || report(event.reason)),
  );
}

/** A temporary folder, with the studio and a browser that run in it. */
export class Desk {
  folder = mkdtempSync(path.join(tmpdir(), "shapefit-"));

  /** Runs a command to its end, and gives its JSON. */
  run(...args) {
    return JSON.parse(execFileSync(SHAPEFIT, [...args, "--json", "--quiet"], { cwd: this.folder }));
  }

  /** Writes a file, and gives its path. */
  put(name, contents) {
    const file = path.join(this.folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, contents);
    return file;
  }

  start(...args) {
    return this.startUnder([], ...args);
  }

  /** Starts the studio through a `wrapper`, which runs the command that follows it. */
  async startUnder(wrapper, ...args) {
    await this.kill();
    const [program, ...rest] = [...wrapper, SHAPEFIT, "studio", "--quiet", ...args];
    this.server = spawn(program, rest, { cwd: this.folder, stdio: ["ignore", "pipe", "inherit"] });
    const ended = once(this.server, "exit").then(([status]) =>
      assert.fail(`the studio ended with ${status}`),
    );
    [this.url] = await Promise.race([once(createInterface(this.server.stdout), "line"), ended]);
  }

  /** What the server says, in place of a person's eyes. */
  async ask(route, request = {}) {
    const options = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(request),
    };
    const response = await fetch(`${this.url}api/${route}`, options);
    assert.ok(response.ok, response.ok ? "" : await response.text());
    const plain = ([name, value]) => [name, ArrayBuffer.isView(value) ? [...value] : value];
    return Object.fromEntries(Object.entries(decode(await response.arrayBuffer())).map(plain));
  }

  /** Saves an edit of a case, as another process would. */
  async edit(id, edit) {
    return this.ask("edit", { case: id, revision: (await this.ask("work", { case: id })).revision, edit });
  }

  async kill() {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  async openTab(hash = "") {
    this.browser ??= await launch(path.join(this.folder, DOWNLOADS));
    const tab = new Tab(await this.browser.newPage({ viewport: { width: 1300, height: 800 } }), this.folder);
    for (const script of [watchTraffic, watchFaults]) await tab.page.addInitScript(script);
    await tab.visit(this.url + hash);
    return tab;
  }

  async close() {
    await Promise.all([this.browser?.close(), this.kill()]);
    rmSync(this.folder, { recursive: true });
  }
}

class Tab {
  /** Exceptions that the page threw, and requests that left it. */
  faults = [];

  constructor(page, folder) {
    Object.assign(this, { page, folder });
    page.setDefaultTimeout(PATIENCE);
    page.on("console", (entry) => entry.text().startsWith("fault: ") && this.faults.push(entry.text()));
    // The page asks before it is left with edits that are not saved.
    page.on("dialog", (dialog) => dialog.accept());
    page.on("request", (request) => {
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) this.faults.push(request.url());
    });
  }

  /** Loads an address, or with none reloads the page. */
  async visit(url) {
    await (url ? this.page.goto(url) : this.page.reload());
    await this.page.locator("#tabs button").first().waitFor();
    await this.settle();
  }

  /** Waits until the page has stopped asking the server, and has drawn. */
  settle() {
    return this.page.evaluate(async () => {
      const { traffic } = globalThis;
      for (let seen; seen !== traffic.ended || traffic.open; await new Promise(requestAnimationFrame)) {
        seen = traffic.ended;
        await new Promise((done) => setTimeout(done));
      }
    });
  }

  /** Keeps the page's calls of a route from the server, until the function that this gives is called. */
  async hold(route) {
    const close = (url) => {
      const gate = (globalThis.traffic.gates[url] = {});
      gate.promise = new Promise((open) => (gate.open = open));
    };
    await this.page.evaluate(close, `api/${route}`);
    await this.settle();
    return async () => {
      await this.page.evaluate((url) => globalThis.traffic.gates[url].open(), `api/${route}`);
      await this.settle();
    };
  }

  /** Waits until an element is on show with this text. */
  async expect(selector, text) {
    await this.page.locator(selector).filter({ hasText: text }).first().waitFor();
    await this.settle();
  }

  /** The bytes of the file that a button saves. With SHAPEFIT_SHOTS, a picture is also kept under `name`. */
  async download(button, name) {
    const [folder, deadline] = [path.join(this.folder, DOWNLOADS), Date.now() + PATIENCE];
    mkdirSync(folder, { recursive: true });
    const old = readdirSync(folder);
    await this.click(button);
    // Playwright tells of no download in Firefox, so the folder is watched.
    const isWhole = (file) => !old.includes(file) && !/\.(part|crdownload)$|^\./.test(file);
    let bytes;
    while (!bytes?.length) {
      assert.ok(Date.now() < deadline, "nothing was saved");
      await sleep(50);
      const file = readdirSync(folder).find(isWhole);
      bytes = file && readFileSync(path.join(folder, file));
    }
    if (name && process.env.SHAPEFIT_SHOTS)
      writeFileSync(path.join(process.env.SHAPEFIT_SHOTS, `${name}.png`), bytes);
    return bytes;
  }

  async choose(label, option) {
    await this.page.getByRole("combobox", { name: label }).selectOption({ label: option });
    await this.settle();
  }

  async goTo(id) {
    await this.page.locator("#cases span").getByText(id, { exact: true }).click();
    await this.settle();
  }

  async clickAt(place) {
    await this.page.mouse.click(...place);
    await this.settle();
  }

  /** A place in a pane, as shares of its width and height. */
  async spot(name, across, down) {
    const { x, y, width, height } = await this.page.getByRole("img", { name }).boundingBox();
    return [Math.round(x + across * width), Math.round(y + down * height)];
  }

  /** The share of a pane's pixels whose red, green, blue and row, out of 100, pass a `test`. */
  async share(name, test) {
    await this.settle();
    const pixels = await this.page.getByRole("img", { name }).evaluate((canvas) => {
      const small = Object.assign(document.createElement("canvas"), { width: 100, height: 100 }).getContext(
        "2d",
      );
      Object.assign(small, { imageSmoothingEnabled: false }).drawImage(canvas, 0, 0, 100, 100);
      return small.getImageData(0, 0, 100, 100).data.join();
    });
    const levels = pixels.split(",").map(Number);
    return (
      levels.filter((_, at) => at % 4 === 0 && test(...levels.slice(at, at + 3), Math.floor(at / 400)))
        .length / 1e4
    );
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  async click(name) {
    await this.page.getByRole("button", { name, exact: true }).click();
    await this.settle();
  }

  /** Types in a field, and stays in it. */
  async type(label, text) {
    await this.page.getByLabel(label, { exact: true }).selectText();
    await this.page.getByLabel(label, { exact: true }).pressSequentially(text);
  }

  async fill(label, text) {
    await this.type(label, text);
    await this.page.getByLabel(label, { exact: true }).press("Enter");
    await this.page.evaluate(() => document.activeElement.blur());
    await this.settle();
  }

  async drag([x0, y0], [x1, y1], button = "left") {
    const { mouse } = this.page;
    await mouse.move(x0, y0);
    await mouse.down({ button });
    await mouse.move(x1, y1, { steps: 2 });
    await mouse.up({ button });
    await this.settle();
  }

  text(selector) {
    return this.page.locator(selector).first().innerText();
  }

  /** Learns from the status line where a slice lies on the screen. Gives the map from the world to the screen. */
  async sight(name) {
    const { x, y, width, height } = await this.page.getByRole("img", { name }).boundingBox();
    const spots = [
      [0.1, 0.1],
      [0.9, 0.1],
      [0.1, 0.9],
    ].map(([u, v]) => [Math.round(x + u * width), Math.round(y + v * height)]);
    const places = [];
    for (const spot of spots) {
      await this.page.mouse.move(...spot);
      places.push([...(await this.text("#readout")).matchAll(/[xyz] (-?[\d.]+)/g)].map((match) => +match[1]));
    }
    return (point) =>
      [0, 1].map((k) => {
        const way = add(places[k + 1], places[0], -1);
        return (
          spots[0][k] +
          ((spots[k + 1][k] - spots[0][k]) * dot(way, add(point, places[0], -1))) / dot(way, way)
        );
      });
  }

  /** The pixels of a pane, as a string to compare. */
  picture(name) {
    return this.page.getByRole("img", { name }).evaluate((canvas) => canvas.toDataURL());
  }

  /** With SHAPEFIT_SHOTS set to a folder, saves the page there, as for the manual. */
  async shoot(name) {
    if (!process.env.SHAPEFIT_SHOTS) return;
    await sleep(1200);
    const shorten = (all, folder) =>
      all.forEach((code) => (code.textContent = code.textContent.replace(folder, "")));
    await this.page.locator("code").evaluateAll(shorten, this.folder + path.sep);
    await this.page.screenshot({ path: path.join(process.env.SHAPEFIT_SHOTS, `${name}.png`) });
  }
}
