// Starts the studio and Chromium, and works the page as a person would.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

import { add, dot } from "../page/vectors.js";

const SHAPEFIT = path.resolve(
  process.env.SHAPEFIT ?? `${import.meta.dirname}/../../../target/debug/shapefit`,
);

function findChromium() {
  const places = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  return process.env.CHROMIUM ?? places.find(existsSync) ?? assert.fail("install chromium, or set CHROMIUM");
}

/** A temporary folder, with the studio and a browser that run in it. */
export class Desk {
  folder = mkdtempSync(path.join(tmpdir(), "shapefit-"));

  /** Runs a command to its end, and gives its JSON. */
  run(...args) {
    return JSON.parse(execFileSync(SHAPEFIT, [...args, "--json", "--quiet"], { cwd: this.folder }));
  }

  async start(...args) {
    this.server = spawn(SHAPEFIT, ["studio", "--quiet", ...args], {
      cwd: this.folder,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const ended = once(this.server, "exit").then(([status]) =>
      assert.fail(`the studio ended with ${status}`),
    );
    [this.url] = await Promise.race([once(createInterface(this.server.stdout), "line"), ended]);
  }

  async kill() {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  async openTab(hash = "") {
    this.browser ??= await chromium.launch({
      executablePath: findChromium(),
      args: ["--disable-gpu", "--disable-quic"],
    });
    const tab = new Tab(await this.browser.newPage({ viewport: { width: 1440, height: 900 } }), this.folder);
    await tab.page.goto(this.url + hash);
    await tab.settle();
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
  #open = new Set();
  #lastNews = 0;

  constructor(page, folder) {
    Object.assign(this, { page, folder });
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("request", (request) => {
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) this.faults.push(request.url());
      this.#open.add(request);
    });
    for (const event of ["requestfinished", "requestfailed"]) {
      page.on(event, (request) => {
        this.#open.delete(request);
        this.#lastNews = performance.now();
      });
    }
  }

  /** Waits until the page has drawn, and has stopped asking the server. */
  async settle() {
    for (let seen; seen !== this.#lastNews || this.#open.size; await sleep(10)) {
      seen = this.#lastNews;
      await this.page.evaluate(
        () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
      );
    }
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

  async fill(label, text) {
    await this.page.getByLabel(label).fill(text);
    await this.page.getByLabel(label).blur();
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

  /** What the server says, in place of a person's eyes. */
  ask(route, request) {
    const ask = async ([route, request]) => {
      const { call } = await import("/api.js");
      const entries = Object.entries(await call(route, request)).filter(([name]) => name !== "greys");
      return Object.fromEntries(
        entries.map(([name, value]) => [name, value instanceof Float32Array ? [...value] : value]),
      );
    };
    return this.page.evaluate(ask, [route, request]);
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
