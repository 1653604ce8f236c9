// Landmarking meshes, showing open and large ones and parts, and the map of a test.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { after, afterEach, test } from "node:test";
import { crc32 } from "node:zlib";

import { distance } from "../page/vectors.js";
import { Desk } from "./driver.js";
import { balls, relief, sheet } from "./shapes.js";

const PANE = "The surface to landmark";
const PEAKS = { first: 8, near: 8.5, far: 12 };
/** The specimens but the first lie elsewhere, and are turned. */
const moved = ([x, y, z]) => [100 + z, x, y - 30];
const desk = new Desk();
let tab;

afterEach(() => assert.deepEqual(tab.faults, []));
after(() => desk.close());

async function begin(hash, ...args) {
  await desk.start(...args);
  if (tab) await tab.visit(desk.url + hash);
  else tab = await desk.openTab(hash);
}

const listed = () => tab.page.locator("#cases span:first-child").allInnerTexts();
const placed = async (id) => (await desk.ask("specimen", { case: id })).placed;
const names = async () => (await desk.ask("scheme")).scheme.landmarks.map(({ name }) => name);
const isLit = (red, green, blue) => red + green + blue > 200;

test("landmarks are placed on a mesh, named, paired and moved", async () => {
  for (const [id, peak] of Object.entries(PEAKS)) {
    const place = (x, z) => [x, relief(x, z, peak), z];
    desk.put(`meshes/${id}.obj`, sheet(30, id === "first" ? place : (x, z) => moved(place(x, z))));
  }
  desk.put(
    "meshes/odd.obj",
    sheet(30, (x, z) => [x, 7 * Math.sin(x / 3) * Math.cos(z / 4), z]),
  );
  desk.put("meshes/torn.obj", "v 0 0\n");
  await begin("#view=Surface&case=first", "meshes");
  assert.deepEqual(await tab.page.locator("#tabs button").allInnerTexts(), ["Modes", "Surface", "Stats"]);
  const spots = [];
  for (const [across, down] of [
    [0.37, 0.38],
    [0.64, 0.6],
    [0.61, 0.33],
    [0.35, 0.68],
  ]) {
    spots.push(await tab.spot(PANE, across, down));
    await tab.clickAt(spots.at(-1));
  }
  await tab.clickAt(await tab.spot(PANE, 0.02, 0.5));
  assert.equal(await tab.text("#state"), "Draft: 4 of 4 landmarks.");
  await tab.press("Control+z");
  assert.deepEqual(await names(), ["L1", "L2", "L3"]);
  await tab.press("Control+y");

  await tab.fill("Name of landmark 1", "<b>peak</b>");
  await tab.fill("Name of landmark 2", "l3");
  assert.match(await tab.text("#message"), /called "L3" already/);
  await tab.choose("Mirrored by", "L4");
  const { landmarks, pairs } = (await desk.ask("scheme")).scheme;
  assert.deepEqual(
    [await names(), pairs],
    [["<b>peak</b>", "L2", "L3", "L4"], [[landmarks[1].key, landmarks[3].key]]],
  );

  const { key } = landmarks[2];
  const before = (await placed("first")).points[key];
  await tab.drag(spots[2], [spots[2][0] - 30, spots[2][1]]);
  const { points } = await placed("first");
  assert.ok(points[key][0] < before[0] - 1 && Math.abs(points[key][2] - before[2]) < 0.01);
  for (const [x, y, z] of Object.values(points)) assert.ok(Math.abs(y - relief(x, z, PEAKS.first)) < 0.3);

  await tab.press("Delete");
  assert.equal(await tab.text("#state"), "Draft: 3 of 3 landmarks.");
  await tab.press("Control+z", "t");
  assert.deepEqual(await placed("first"), { points, role: "template" });
});

test("they are transferred and reviewed worst first, and a corrected specimen becomes a template", async () => {
  await tab.click("Transfer to the others");
  assert.deepEqual(await listed(), ["torn", "odd", "far", "near", "first"]);
  assert.match(await tab.text("#notice"), /torn\.obj/);
  await tab.press("]");
  assert.match(await tab.text("#panel"), /Doubtful: 4 of 4 landmarks.*fit it badly/s);
  const [{ points }, { transferred }] = [await placed("first"), await desk.ask("specimen", { case: "near" })];
  for (const [key, [x, , z]] of Object.entries(points)) {
    assert.ok(distance(transferred.points[key], moved([x, relief(x, z, PEAKS.near), z])) < 1);
  }

  await tab.goTo("far");
  await tab.fill("Name of landmark 1", "peak");
  await tab.shoot("surface");
  // It lies otherwise than the template, and is seen as that was: the peak is where it was clicked.
  await tab.page.keyboard.down("Alt");
  await tab.clickAt(await tab.spot(PANE, 0.37, 0.42));
  await tab.page.keyboard.up("Alt");
  const corrected = Object.entries((await placed("far")).points);
  const [x, , z] = points[corrected[0][0]];
  assert.ok(corrected.length === 1 && distance(corrected[0][1], moved([x, relief(x, z, PEAKS.far), z])) < 2);
  const example = await tab.picture("A template");
  await tab.press("a");
  assert.notEqual(await tab.picture("A template"), example);
  await tab.click("Transfer to the others");
  assert.deepEqual(Object.entries((await placed("far")).points), corrected);
  await tab.goTo("far");
  await tab.click("Make it a template");
  assert.deepEqual((await placed("far")).points[corrected[0][0]], corrected[0][1]);
  assert.match(await tab.text("#panel"), /2 templates: far, first\..*changed since the last transfer/s);
  await tab.click("Transfer to the others");
  assert.match(await tab.text("#panel"), /place each other's landmarks within/);

  await tab.goTo("near");
  await tab.press("Enter");
  assert.equal(await tab.text(".caption"), "odd");
  await tab.click("Export the landmarks");
  assert.match(await tab.text("#panel"), /Exported 3 cases, and left out 2 unfinished: torn, odd\./);
  const exported = (name) => `meshes.landmarking/surfaces/export/${name}`;
  assert.equal(readFileSync(path.join(desk.folder, exported("pairs.csv")), "utf8"), "left,right\nL2,L4\n");
  const command = await tab.text("#panel code");
  const { cases, points: count } = desk.run(...command.split(" ").slice(1));
  assert.deepEqual([cases, count], [3, 4]);
  await tab.press("Control+z");
  assert.match(await tab.text("#panel"), /Transferred: 4 of 4.*out of date/s);
});

test("landmarks come from the data set or a file, and a specimen whose mesh is gone is not exported", async () => {
  const on = (x, z) => [x, relief(x, z, PEAKS.first), z];
  const points = { tip: on(-8, 7), hill: on(9, -6), rim: on(0, -18) };
  const table = (rows) => `name,x,y,z\n${rows.map((row) => `${row}\n`).join("")}`;
  desk.put("first.csv", table(Object.entries(points)));
  desk.put("given.csv", "shape,landmarks,mirror\nmeshes/first.obj,first.csv,yes\nmeshes/near.obj,,no\n");
  await begin("#view=Surface", "given.csv");
  await tab.click("Load the data set's");
  await tab.press("t", "]");
  const inOrder = async (id) => {
    const [own, { scheme }] = [await placed(id), await desk.ask("scheme")];
    return scheme.landmarks.map(({ key }) => own.points[key]);
  };
  assert.deepEqual([await names(), await inOrder("first")], [Object.keys(points), Object.values(points)]);

  const load = (rows) =>
    tab.page.getByLabel("A landmark file").setInputFiles(desk.put("own.csv", table(rows)));
  const own = Object.entries(points).map(([name, point]) => [name, moved(point)]);
  await load(Object.entries(points));
  await tab.expect("#message", /lie off its shape/);
  await load(own.with(0, ["top", own[0][1]]));
  await tab.expect("#message", /none is called “top”/);
  await load(own.toReversed());
  await tab.expect("#state", "Draft: 3 of 3");
  assert.deepEqual(await inOrder("near"), Object.values(points).map(moved));

  await tab.press("Enter");
  await tab.click("Export the landmarks");
  await tab.expect("#panel", "Exported 2 cases");
  rmSync(path.join(desk.folder, "meshes/first.obj"));
  await tab.expect("#panel", "out of date");
  await tab.click("Export the landmarks");
  assert.match(await tab.text("#panel"), /Exported 1 case, and left out 1 unfinished: first\./);
});

test("an open mesh of 100,000 triangles is seen and landmarked from either side", async () => {
  desk.put(
    "large/fine.obj",
    sheet(224, (x, z) => [x, relief(x, z, 8), z]),
  );
  await begin("#view=Surface", "large");
  const front = await tab.share(PANE, isLit);
  await tab.drag([200, 100], [200 + Math.round(150 * Math.PI), 100]);
  assert.ok(front > 0.3 && Math.abs((await tab.share(PANE, isLit)) - front) < 0.02);
  await tab.clickAt(await tab.spot(PANE, 0.4, 0.4));
  const [[x, y, z]] = Object.values((await placed("fine")).points);
  assert.ok(x > 0 && Math.abs(y - relief(x, z, 8)) < 0.02);
});

test("each part has its own colour, and the legend names and hides it", async () => {
  const rows = [6, 6.4, 6.8, 7.2, 7.6, 8, 8.4, 8.8].map((radius, k) => {
    desk.put(`balls/${k}.nrrd`, balls(radius));
    return `balls/${k}.nrrd,${20 + 5 * k + (k % 3)},${k < 4 ? "few" : "many"}\n`;
  });
  desk.put("balls.csv", `shape,age,meals\n${rows.join("")}`);
  desk.run("build", "balls.csv", "-o", "balls.shapefit", "--parts", "--model", "ddm", "--points", "500");
  await begin("", "balls.csv", "--model", "balls.shapefit");
  const tests = [
    (red, green, blue) => red > green && green > blue + 60,
    (red, _, blue) => blue > red + 60,
    (red, green, blue) => red > blue && blue > green + 20,
  ];
  for (const [view, pane] of [
    ["2", "The shapes in 3D"],
    ["1", "The model's shape"],
  ]) {
    await tab.press(view);
    assert.deepEqual(await tab.page.locator(".parts label").allInnerTexts(), [
      "label 1",
      "label 2",
      "label 5",
    ]);
    const shares = () => Promise.all(tests.map((test) => tab.share(pane, test)));
    assert.ok((await shares()).every((share) => share > 0.005));
    await tab.shoot(`parts${view}`);
    await tab.page.getByLabel("label 2").uncheck();
    assert.deepEqual((await shares()).map(Boolean), [true, false, true]);
  }
});

test("the map of a test is turned, moves along the trait, and is saved at print size", async () => {
  await tab.click("Stats");
  assert.equal(await tab.text("#notice h1"), "Choose a trait");
  await tab.choose("Trait", "age");
  assert.match(await tab.text("#panel"), /Shape as a whole changes with age \(p = 0\.000/);

  const isRed = (red, _, blue) => red > blue + 50;
  const areas = [];
  for (const [key, age] of [
    ["Home", 20],
    ["End", 56],
  ]) {
    await tab.page.getByLabel("Along the trait").press(key);
    await tab.expect(".caption", `Shape at age: ${age}. Colour: the change from 20 to 56`);
    areas.push(await tab.share("The map", isRed));
  }
  assert.ok(areas[1] > 1.3 * areas[0] && areas[0] > 0, `${areas}`);
  const picture = await tab.picture("The map");
  await tab.drag([600, 600], [660, 630]);
  assert.notEqual(await tab.picture("The map"), picture);
  await tab.shoot("stats");

  await tab.choose("Width", "120 mm");
  const png = await tab.download("Save the picture", "print");
  const at = png.indexOf("pHYs");
  assert.deepEqual([png.readUInt32BE(16), png.readUInt32BE(at + 4)], [1417, 11811]);
  assert.equal(png.readUInt32BE(at + 13), crc32(png.subarray(at, at + 13)));

  await tab.choose("Trait", "size");
  assert.match(await tab.text(".caption"), /^Shape at volume: \d+ mm³\./);
  await tab.choose("Trait", "meals");
  assert.match(await tab.text(".caption"), /Shape at meals: many\. Colour: the change from few to many/);
});

test("2D landmarks are shown with y up, and the map of three groups says that its p is of all three", async () => {
  // Each specimen is a T: nine points along its top, and one at its foot.
  const rows = [..."abcabcabc"].flatMap((site, k) =>
    [...Array.from({ length: 9 }, (_, x) => [x, 6]), [4 + 0.05 * k, 0.2 * (k % 3)]].map(
      (point, at) => `t${k},${at + 1},${point},${site}\n`,
    ),
  );
  desk.put("letters.csv", `id,point,x,y,site\n${rows.join("")}`);
  await begin("#by=site", "letters.csv", "--as", "landmarks");
  for (const [view, pane] of [
    ["Modes", "The model's shape"],
    ["Stats", "The map"],
  ]) {
    await tab.click(view);
    const lit = (isIn) => tab.share(pane, (red, green, blue, row) => isLit(red, green, blue) && isIn(row));
    assert.ok((await lit((row) => row < 50)) > 2 * (await lit((row) => row > 50 && row < 90)), view);
  }
  assert.match(
    await tab.text(".caption"),
    /from a to b, where the corrected p for any difference among the 3 groups/,
  );
});
