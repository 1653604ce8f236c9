// The whole way on synthetic kidneys, by mouse and keyboard.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { add, distance, dot, least, toWorld } from "../page/vectors.js";
import { Desk } from "./driver.js";

const SLICES = 8;
const desk = new Desk();
let tab;

before(async () => {
  await desk.start();
  tab = await desk.openTab();
});
after(() => desk.close());

/** The points of the true boundary on a slice, in the slice's coordinates. */
async function look(id, at) {
  const slice = await desk.ask("slice", { case: id, at, equalise: false, truth: true });
  const points = Array.from({ length: slice.truth.length / 4 }, (_, i) =>
    slice.truth.slice(4 * i, 4 * i + 2),
  );
  const middle = points.reduce((sum, point) => add(sum, point, 1 / points.length), [0, 0]);
  return { slice, points, middle };
}

/** The ends of a boundary's longest chord, in the world, in order along `direction`. */
function chord({ slice, points }, direction) {
  const furthest = (from) => points[least(points.map((point) => -distance(point, from)))];
  const one = furthest(furthest(points[0]));
  return [one, furthest(one)].map((end) => toWorld(slice, end)).sort((a, b) => dot(add(a, b, -1), direction));
}

async function orient(id) {
  assert.match(await tab.text("#cases [aria-selected=true]"), new RegExp(id));
  const toScreen = await tab.sight("The scan");
  const lines = [];
  for (const keys of [["PageUp", "PageUp", "PageUp"], Array(6).fill("PageDown")]) {
    await tab.press(...keys);
    const index = /Axial (\d+)/.exec(await tab.text(".caption"))[1] - 1;
    const seen = await look(id, { upright: [2, index] });
    lines.push(chord(seen, [1, 0, 0]));
    await tab.drag(...lines.at(-1).map(toScreen));
  }
  const axis = chord(await look(id, "reference"), [0, 0, 1]);
  await tab.drag(...axis.map(await tab.sight("The reference plane")));
  const { marks, slices } = await desk.ask("work", { case: id });
  assert.equal(slices.length, SLICES);
  [...lines, axis]
    .flat()
    .forEach((end, k) => assert.ok(distance(end, [...marks.lines, marks.axis].flat()[k]) < 0.7));
}

/** Clicks round the kidney on the slice on show. */
async function trace(id, slice) {
  const seen = await look(id, { resliced: slice });
  const toScreen = await tab.sight("The slice to landmark");
  const angles = seen.points.map((point) => Math.atan2(...add(point, seen.middle, -1)));
  for (let click = 0; click < 12; click++) {
    const point = seen.points[least(angles.map((angle) => Math.abs(angle - (Math.PI * (click - 5.5)) / 6)))];
    await tab.page.mouse.click(...toScreen(toWorld(seen.slice, point)));
  }
  await tab.settle();
  assert.equal(await tab.text("#state"), "Draft of 12 points.");
}

/** For each accepted point, its distance from the true boundary. */
async function errors(id) {
  const all = [];
  for (const [slice, { accepted }] of (await desk.ask("work", { case: id })).slices.entries()) {
    const { points } = await look(id, { resliced: slice });
    all.push(...accepted.points.map((point) => Math.min(...points.map((other) => distance(point, other)))));
  }
  return all;
}

test("a mode moves the shape, and a click in the scatter shows its case", async () => {
  assert.match(await tab.text("#panel"), /of [\d,]+ points, from 19 cases/);
  await tab.choose("Kind", "DDM");
  assert.match(await tab.text("#panel"), /DDM of [\d,]+ points, from 19 cases/);
  const mean = await tab.picture("The model's shape");
  const { x, y, width, height } = await tab.page.getByLabel("Mode 1", { exact: true }).boundingBox();
  await tab.drag([x + width / 2, y + height / 2], [x + width, y + height / 2]);
  assert.equal(await tab.text(".caption"), "Mode 1 at +3.0 sd");
  assert.notEqual(await tab.picture("The model's shape"), mean);
  await tab.drag([650, 450], [590, 470]);
  await tab.shoot("modes");

  for (const aid of ["Domain", "Rays", "Hull"]) await tab.page.getByLabel(aid).check();
  await tab.shoot("hull");
  for (const aid of ["Domain", "Rays", "Hull"]) await tab.page.getByLabel(aid).uncheck();
  await tab.page.locator("circle.case").last().click();
  await tab.settle();
  assert.match(await tab.text(".caption"), /^kidney19/);
  await tab.shoot("case");

  await tab.page.getByRole("option", { name: "kidney01" }).click();
  await tab.settle();
  await tab.press("m");
  await tab.page.keyboard.press("Space");
  await tab.page.getByText(/Mode 1 at −/).waitFor();
  await tab.press("Space");
});

test("volumes are oriented and resliced, and two are landmarked by clicking", async () => {
  await tab.press("4");
  assert.equal(await tab.text("#notice h1"), "kidney01 is not oriented yet");
  await tab.shoot("empty");
  await tab.click("Orient it");
  await tab.fill("Slices in every case", `${SLICES}`);
  for (const id of ["kidney01", "kidney02"]) {
    await orient(id);
    await tab.shoot("orient");
    await tab.press("Enter");
    await tab.page.getByLabel("Propose on every empty slice").uncheck();
    await tab.settle();
    for (let slice = 0; slice < SLICES; slice++) {
      await trace(id, slice);
      await tab.press("Enter");
    }
  }
  await tab.page.getByRole("button", { name: "Orient", exact: true, current: true }).waitFor();
});

test("proposals for the next two lie on the boundary", async () => {
  for (const id of ["kidney03", "kidney04"]) {
    await orient(id);
    await tab.press("Enter");
    await tab.page.getByLabel("Propose on every empty slice").check();
    await tab.settle();
    for (let slice = 0; slice < SLICES; slice++) {
      assert.match(await tab.text("#state"), /^Proposal/);
      if (slice === 4) {
        await tab.press("ArrowLeft", "ArrowLeft");
        await tab.shoot("landmark");
      }
      await tab.press("Enter");
    }
    const all = await errors(id);
    assert.ok(all.filter((error) => error < 2).length > 0.85 * all.length, `${all}`);
  }
});

test("the export is a data set, whose model finds another kidney step by step", async () => {
  await tab.press("5");
  await tab.click("Export the data set");
  assert.match(await tab.text("#panel"), /Exported 4 cases, and left out 15 unfinished/);
  await tab.shoot("export");
  const built = desk.run(
    "build",
    "shapefit-studio/kidneys.landmarking/export/all.csv",
    "-o",
    "own.shapefit",
    "--appearance",
    "none",
  );
  assert.equal(built.cases, 4);
  const [, points] = /(\d+) points correspond/.exec(built.messages.join());

  await tab.click("Build a model");
  assert.match(await tab.text("#panel"), new RegExp(`PDM of ${points} points, from 4 cases`));
  await tab.press("2", "]", "s");
  const dice = async () => +/Dice ([\d.]+)/.exec(await tab.text("#iteration"))[1];
  const [last, picture] = [await dice(), await tab.picture("Axial slice")];
  await tab.press("Home");
  assert.ok(last > 0.9 && last > (await dice()), `${last}`);
  assert.notEqual(await tab.picture("Axial slice"), picture);
  await tab.press("ArrowRight");
  assert.match(await tab.text("#iteration"), /^1 of/);

  const { x, y, width, height } = await tab.page.getByRole("img", { name: "The shapes in 3D" }).boundingBox();
  await tab.page.mouse.click(x + 0.38 * width, y + 0.5 * height);
  await tab.settle();
  assert.ok(await tab.page.getByRole("img", { name: "The point's profile" }).isVisible());
  await tab.press("End");
  await tab.shoot("viewer");
});

test("the slices are linked, and name the patient's sides", async () => {
  assert.deepEqual(await tab.page.locator(".side").allInnerTexts(), [..."RLAP", ..."RLSI", ..."APSI"]);
  await tab.page.mouse.click(...(await tab.sight("Coronal slice"))([10, 0, 100]));
  await tab.page.mouse.wheel(0, 100);
  await tab.settle();
  const captions = (await tab.page.locator(".caption").allInnerTexts()).join();
  assert.match(captions, /Axial 101 of 128.*Sagittal 11 of 128/);
  const width = () => tab.page.getByLabel("Window width").inputValue();
  const before = await width();
  await tab.drag([400, 200], [500, 200], "right");
  assert.ok((await width()) > 1.3 * before);
  await tab.press("?");
  await tab.shoot("shortcuts");
  assert.deepEqual(tab.faults, []);
});
