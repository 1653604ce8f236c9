// The landmark tools on plain pictures, and that no work is lost.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { distance } from "../page/vectors.js";
import { Desk } from "./driver.js";
import { around, disc } from "./shapes.js";

const NAME = "<img src=x onerror=alert(1)> & 'co'";
const desk = new Desk();
let tab;
let toScreen;

const saved = async () => (await desk.ask("work", { case: NAME })).slices[0];

before(async () => {
  [24, 28, 21].forEach((radius, k) => writeFileSync(path.join(desk.folder, `${k}.nrrd`), disc(radius)));
  writeFileSync(path.join(desk.folder, "3.nrrd"), "NRRD0004\n");
  writeFileSync(
    path.join(desk.folder, "cases.csv"),
    `id,image\n${NAME},0.nrrd\nb,1.nrrd\nc,2.nrrd\nbroken,3.nrrd\n`,
  );
  await desk.start("cases.csv");
  tab = await desk.openTab();
});
after(() => desk.close());

test("names stay text, and what cannot be shown says why", async () => {
  assert.equal(await tab.text("#cases div"), NAME);
  assert.equal(await tab.page.locator("img").count(), 0);
  await tab.press("]", "]", "]");
  assert.match(await tab.text("#notice"), /3\.nrrd/);
  await tab.shoot("error");
  await tab.press("[", "[", "[", "1");
  assert.equal(await tab.text("#notice h1"), "There is no model yet");
  await tab.click("Start landmarking");
});

test("points are placed, dragged, removed, undone and redistributed", async () => {
  toScreen = await tab.sight("The slice to landmark");
  // Each save ends while the button is down for the next point.
  for (let k = 0, release; k < 8; k++) {
    await tab.page.mouse.move(...toScreen(around(24, k / 8)));
    await tab.page.mouse.down();
    await release?.();
    release = k < 7 ? await tab.hold("edit") : undefined;
    await tab.page.mouse.up();
  }
  await tab.drag(toScreen(around(24, 0.25)), toScreen(around(30, 0.25)));
  assert.ok(distance((await saved()).draft.points[2], around(30, 0.25)) < 0.3);
  await tab.press("Delete");
  assert.equal((await saved()).draft.points.length, 7);
  await tab.press("Control+z", "Control+z");
  assert.ok(distance((await saved()).draft.points[2], around(24, 0.25)) < 0.3);

  await tab.page.mouse.click(...toScreen(around(24, 0.5)));
  await tab.press("k", "r");
  const { points, keys } = (await saved()).draft;
  assert.ok(points.length === 32 && distance(points[keys[0]], around(24, 0.5)) < 0.3);
  points.forEach((point, k) => assert.ok(Math.abs(distance(point, points.at(k - 1)) - 4.7) < 0.2));
});

test("a point moves along its profile", async () => {
  const { points } = (await saved()).draft;
  await tab.page.mouse.click(...toScreen(points[5]));
  await tab.press("g", "e");
  await tab.shoot("picture");
  const { x, y, width } = await tab.page.getByRole("img", { name: "The point's profile" }).boundingBox();
  await tab.page.mouse.click(x + 0.76 * width, y + 40);
  await tab.settle();
  assert.ok(Math.abs(distance((await saved()).draft.points[5], [48, 48]) - 30) < 1);
  await tab.press("Control+z", "e");
});

test("points go to a file and come back", async () => {
  const { draft } = await saved();
  desk.put("points.csv", await tab.download("Save as"));
  await tab.click("Clear");
  assert.equal((await saved()).draft, null);
  await tab.page.getByLabel("A landmark file").setInputFiles(path.join(desk.folder, "points.csv"));
  await tab.page.getByText("Draft of 32 points").waitFor();
  await tab.settle();
  assert.deepEqual((await saved()).draft, draft);
});

test("a second tab, a reload and a crash lose no accepted work", async () => {
  const second = await desk.openTab("#view=Landmark");
  await second.hold("standing");
  await tab.press("Enter");
  const { accepted } = await saved();
  await second.press("c");
  assert.match(await second.text("#message"), /changed from elsewhere/);
  assert.match(await second.text("#state"), /^Accepted/);
  await second.shoot("conflict");
  await second.press("Control+y");
  assert.deepEqual((await saved()).accepted, accepted);

  assert.match(await tab.text("#state"), /^Proposal/);
  await tab.press("Enter", "Enter");
  await desk.kill();
  await tab.press("[");
  assert.match(await tab.text("#notice"), /does not answer/);
  await desk.start("cases.csv", "--port", new URL(desk.url).port);
  await tab.visit(desk.url + new URL(tab.page.url()).hash);
  await tab.visit();
  assert.deepEqual((await saved()).accepted, accepted);
  assert.match(await tab.text("#state"), /^Accepted/);
  const { points } = (await desk.ask("work", { case: "c" })).slices[0].accepted;
  points.forEach((point) => assert.ok(Math.abs(distance(point, [48, 48]) - 21) < 1.5));
});

test("the outlines give a 2D model that searches", async () => {
  await tab.press("4", "b");
  // With one key point, the 32 are only spaced evenly, so the model finds its own.
  assert.match(await tab.text("#panel"), /of 64 points, from 3 cases.*only spaced evenly/s);
  await tab.press("ArrowRight");
  await tab.shoot("flat-modes");
  await tab.press("2", "s");
  assert.match(await tab.text("#iteration"), /Dice 0\.9|Dice 1/);
  await tab.page.mouse.click(...(await tab.sight("The image"))(around(21, 0.1)));
  await tab.settle();
  assert.ok(await tab.page.getByRole("img", { name: "The point's profile" }).isVisible());
  await tab.shoot("flat-viewer");
  assert.deepEqual(tab.faults, []);
});
