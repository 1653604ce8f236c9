// The landmark tools on plain pictures, and that no work is lost.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { distance } from "../page/vectors.js";
import { Desk } from "./driver.js";

const NAME = "<img src=x onerror=alert(1)> & 'co'";
const SIDE = 96;
const desk = new Desk();
let tab;
let toScreen;

/** A bright disc of this radius, as an NRRD file. */
function disc(radius) {
  const grey = (_, at) =>
    40 +
    ((at * 7919) % 23) +
    150 / (1 + Math.exp(Math.hypot((at % SIDE) - 48, Math.floor(at / SIDE) - 48) - radius));
  const header = `NRRD0004\ntype: float\ndimension: 2\nsizes: ${SIDE} ${SIDE}\nendian: little\nencoding: raw\n\n`;
  return Buffer.concat([
    Buffer.from(header),
    Buffer.from(Float32Array.from({ length: SIDE * SIDE }, grey).buffer),
  ]);
}

const around = (radius, turns) => [
  48 + radius * Math.cos(2 * Math.PI * turns),
  48 + radius * Math.sin(2 * Math.PI * turns),
];
const saved = async (from = tab) => (await from.ask("work", { case: NAME })).slices[0];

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
  await tab.page.route("**/api/edit", (route) => setTimeout(() => route.continue(), 40), { times: 8 });
  for (let k = 0; k < 8; k++) await tab.page.mouse.click(...toScreen(around(24, k / 8)), { delay: 80 });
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
  const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.click("Save as")]);
  await download.saveAs(path.join(desk.folder, "points.csv"));
  await tab.click("Clear");
  assert.equal((await saved()).draft, null);
  await tab.page.getByLabel("A landmark file").setInputFiles(path.join(desk.folder, "points.csv"));
  await tab.page.getByText("Draft of 32 points").waitFor();
  await tab.settle();
  assert.deepEqual((await saved()).draft, draft);
});

test("a second tab, a reload and a crash lose no accepted work", async () => {
  const second = await desk.openTab("#view=Landmark");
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
  await tab.page.goto(desk.url + new URL(tab.page.url()).hash);
  await tab.settle();
  await tab.page.reload();
  await tab.settle();
  assert.deepEqual((await saved()).accepted, accepted);
  assert.match(await tab.text("#state"), /^Accepted/);
  const { points } = (await tab.ask("work", { case: "c" })).slices[0].accepted;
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
