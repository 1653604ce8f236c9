// No edit is lost: by undoing, by other settings or marks, by a second tab, or by a disk that cannot be written.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, afterEach, before, test } from "node:test";

import { distance } from "../page/vectors.js";
import { Desk } from "./driver.js";
import { SLICE, finish, orient, slicesOf } from "./rods.js";
import { around, disc, rod } from "./shapes.js";

const desk = new Desk();
let tab;
let runs = 0;

before(() => {
  ["a", "b", "c"].forEach((id) => desk.put(`rods/${id}.nrrd`, rod()));
  [24, 28, 21].forEach((radius, k) => desk.put(`discs/${"abc"[k]}.nrrd`, disc(radius)));
});
afterEach(() => assert.deepEqual(tab?.faults ?? [], []));
after(() => desk.close());

/** Opens the studio with no work yet. `prepare` saves some, before the page is shown. */
async function begin(data, hash, prepare = async () => {}, wrapper = []) {
  await desk.startUnder(wrapper, data, "--work", `work${++runs}`);
  await prepare();
  if (tab) await tab.visit(desk.url + hash);
  else tab = await desk.openTab(hash);
}

const accepted = async (id) => (await slicesOf(desk, id)).map((slice) => slice.accepted);
const count = async (id) => (await accepted(id)).filter(Boolean).length;
const settings = async () => (await desk.ask("settings")).settings;

/** Drags the first point of the outline on show outwards. */
async function dragPoint(from, id, slice, outline) {
  const { origin, x, y } = (await slicesOf(desk, id))[slice].plane;
  const toScreen = await from.sight(SLICE);
  const place = (times) =>
    origin.map((own, k) => own + times * (outline.points[0][0] * x[k] + outline.points[0][1] * y[k]));
  await from.drag(toScreen(place(1)), toScreen(place(1.3)));
}

async function nudgeAxis(id) {
  const [toScreen, { marks }] = [
    await tab.sight("The reference plane"),
    await desk.ask("work", { case: id }),
  ];
  const [x, y] = toScreen(marks.axis[1]);
  await tab.drag([x, y], [x + 6, y + 4]);
}

test("undo gives a proposal's point back, and takes back an accept from the next slice", async () => {
  await begin("rods", "#view=Landmark&case=b", async () => {
    await finish(desk, "a");
    await orient(desk, "b");
  });
  await tab.expect("#state", "Proposal");
  const proposal = await desk.ask("propose", { case: "b", slice: 0, start: "mean" });
  await dragPoint(tab, "b", 0, proposal);
  const moves = (await slicesOf(desk, "b"))[0].draft.points.map((point, k) =>
    distance(point, proposal.points[k]),
  );
  assert.ok(moves[0] > 2 && moves.slice(1).every((move) => move === 0), `${moves}`);
  await tab.press("Control+z");
  assert.equal(await tab.text("#state"), `Proposal of ${proposal.points.length} points.`);
  await tab.press("r");
  assert.ok(distance((await slicesOf(desk, "b"))[0].draft.points[0], proposal.points[0]) < 0.2);

  await tab.press("Enter");
  assert.match(await tab.text(".caption"), /slice 2 of/);
  const [outline] = await accepted("b");
  await tab.visit();
  await tab.press("Control+z");
  assert.match(await tab.text(".caption"), /slice 1 of/);
  assert.deepEqual([await count("b"), (await tab.text("#state")).slice(0, 5)], [0, "Draft"]);
  await tab.press("Control+y");
  assert.deepEqual((await accepted("b"))[0], outline);

  // The accept has not even reached the server.
  await tab.click("Slice 2");
  const release = await tab.hold("edit");
  await tab.press("Enter", "Control+z");
  await release();
  assert.match(await tab.text(".caption"), /slice 2 of/);
  assert.equal(await count("b"), 1);
});

test("a number of points that is typed just before Accept is saved with it", async () => {
  await tab.type("Points, in every case", "9");
  await tab.click("Accept and go on");
  assert.deepEqual([(await settings()).points[1], (await accepted("b"))[1].points.length], [9, 9]);
  assert.deepEqual(
    [await tab.text("#saved"), await tab.page.locator("#message").isVisible()],
    ["Saved", false],
  );
});

test("an undo is refused once another tab has corrected the outline, and other slices are not in its way", async () => {
  const second = await desk.openTab("#view=Landmark&case=b&slice=1");
  const release = await tab.hold("standing");
  await dragPoint(second, "b", 1, (await accepted("b"))[1]);
  await second.press("Enter");
  const corrected = (await accepted("b"))[1];
  await second.page.close();

  // This tab has not heard of that yet.
  await tab.press("r");
  assert.ok((await slicesOf(desk, "b"))[2].draft);
  await tab.press("Control+z", "Control+z");
  assert.match(
    await tab.text("#message"),
    /“Accept” is not undone: b, slice 2, has been changed from elsewhere/,
  );
  assert.deepEqual((await accepted("b"))[1], corrected);
  await release();
});

test("another number of slices is undone, and the groups and points of the old one return", async () => {
  await tab.fill("Slices that share a model", "1-3, 7-12");
  const [before, outlines] = [await settings(), await accepted("a")];
  await tab.goTo("a");
  await tab.press("3");
  await tab.type("Slices in every case", "8");
  await tab.press("Enter");
  assert.equal((await slicesOf(desk, "a")).length, 8);
  await tab.press("Control+z");
  assert.equal(await tab.page.getByLabel("Slices in every case").inputValue(), "12");
  assert.deepEqual(await accepted("a"), outlines);

  await tab.fill("Slices in every case", "6");
  assert.deepEqual((await settings()).groups, [[0, 1, 2]]);
  await tab.visit();
  await tab.fill("Slices in every case", "12");
  assert.deepEqual(await settings(), before);
  assert.deepEqual([before.points[1], before.groups[1].length], [9, 6]);
});

test("any earlier marks can be brought back, also those that were left under another number of slices", async () => {
  const sets = [await accepted("a")];
  await tab.fill("Slices in every case", "8");
  await nudgeAxis("a");
  await tab.fill("Slices in every case", "12");
  assert.equal(await count("a"), 0);
  for (let round = 0; round < 2; round++) {
    await tab.press("Enter", "Enter", "3");
    sets.push(await accepted("a"));
    await nudgeAxis("a");
  }
  assert.match(await tab.text("#panel"), /Set 1: 12 of 12 slices.*Set 2: 1 of 12.*Set 3: 1 of 12/s);
  await tab.shoot("earlier");
  // The marks that are left go to the end of the list, so each set is the first in its turn.
  for (const outlines of [...sets, sets[0]]) {
    await tab.click("Bring back marks 1");
    assert.deepEqual(await accepted("a"), outlines);
  }
});

/** Clicks round a disc from `first`, and makes that point and then the opposite one key points. */
async function traceWithKeys(radius, first) {
  const toScreen = await tab.sight(SLICE);
  await tab.press("c");
  for (let k = 0; k < 6; k++) await tab.page.mouse.click(...toScreen(around(radius, first + k / 6)));
  for (const turns of [first, first + 0.5]) {
    await tab.clickAt(toScreen(around(radius, turns)));
    await tab.press("k");
  }
  await tab.press("Enter");
}

test("key points keep the user's order on a turned disc, and can be added to finished cases", async () => {
  const plain = { points: [0, 1, 2, 3, 4, 5].map((k) => around(21, k / 6)) };
  await begin("discs", "#view=Landmark", () => desk.edit("c", { accept: [0, plain] }));
  await traceWithKeys(24, 0);
  await traceWithKeys(28, 0.4);
  const [[a], [b]] = [await accepted("a"), await accepted("b")];
  assert.deepEqual(a.keys, b.keys);
  assert.ok(
    distance(a.points[a.keys[0]], around(24, 0)) < 0.5 &&
      distance(b.points[b.keys[0]], around(28, 0.4)) < 0.5,
  );

  assert.equal(await tab.text(".caption"), "c");
  assert.match(await tab.text("#state"), /Another case has more key points/);
  await tab.press("4", "e");
  assert.match(await tab.text(".sheet"), /c\s+fewer key points than another case/);
  assert.match(await tab.text("#panel"), /Exported 2 cases, and left out 1 unfinished: c\./);
  await tab.press("3", "ArrowRight", "k", ...Array(16).fill("ArrowRight"), "k", "Enter");
  assert.match(await tab.text("#panel"), /3 of 3 cases finished/);
  assert.deepEqual((await accepted("c"))[0].keys, a.keys);
});

test("edits that a stopped studio could not save are made again after its next start", async () => {
  await begin("discs", "#view=Landmark");
  const toScreen = await tab.sight(SLICE);
  for (let k = 0; k < 5; k++) {
    if (k === 3) await desk.kill();
    await tab.clickAt(toScreen(around(24, k / 6)));
  }
  const [, port] = /does not answer.*still on this page.*--port (\d+)/s.exec(await tab.text("#trouble"));
  await desk.start("discs", "--work", `work${runs}`, "--port", port);
  await tab.visit(desk.url);
  assert.match(await tab.text("#message"), /left with 2 edits not saved/);
  const draft = async () => (await slicesOf(desk, "a"))[0].draft.points.length;
  await tab.press("Control+y", "Control+y");
  assert.deepEqual([await draft(), await tab.text("#state")], [5, "Draft of 5 points."]);
  await tab.press("Control+z", "Control+z", "Control+z");
  assert.equal(await draft(), 2);
});

// The studio gets a small disk of its own, which no other process sees.
const NAMESPACE = ["--map-root-user", "--mount"];
const skip = spawnSync("unshare", [...NAMESPACE, "true"]).status !== 0 && "it needs Linux's user namespaces";

test("on a full or read-only disk the edit stays on the page, and is saved later", { skip }, async () => {
  const work = path.join(desk.folder, `work${runs + 1}`);
  mkdirSync(work);
  const script = 'mount -t tmpfs -o size=256k tmpfs "$0" && exec "$@"';
  await begin("discs", "#view=Landmark", undefined, ["unshare", ...NAMESPACE, "sh", "-c", script, work]);
  const { pid } = desk.server;
  const filler = `/proc/${pid}/root${work}/.filler`;
  const remount = (mode) =>
    execFileSync("nsenter", [
      `-t${pid}`,
      "-U",
      "-m",
      "--preserve-credentials",
      "mount",
      "-o",
      `remount,bind,${mode}`,
      work,
    ]);
  const toScreen = await tab.sight(SLICE);
  const draft = async () => (await slicesOf(desk, "a"))[0].draft?.points.length;

  assert.throws(() => writeFileSync(filler, Buffer.alloc(1 << 20)), /ENOSPC/);
  for (let k = 0; k < 5; k++) await tab.clickAt(toScreen(around(24, k / 6)));
  await tab.press("Control+z", "]", "[");
  assert.match(
    await tab.text("#trouble"),
    /^Not saved: .*cannot be written: no space left.*still on this page/is,
  );
  assert.deepEqual([await tab.text("#state"), await tab.text("#saved")], ["Draft of 4 points.", "Not saved"]);
  assert.equal(await draft(), undefined);
  await tab.shoot("full");
  rmSync(filler);
  await tab.page.locator("#trouble").waitFor({ state: "hidden" });
  assert.deepEqual([await draft(), await tab.text("#saved")], [4, "Saved"]);

  remount("ro");
  await tab.press("Control+z");
  assert.match(await tab.text("#message"), /is not undone: .*read-only/i);
  await tab.press("Enter");
  assert.match(await tab.text("#trouble"), /^Not saved: .*cannot be written: read-only/i);
  assert.deepEqual([await tab.text("#state"), await count("a")], ["Accepted: 4 points.", 0]);
  remount("rw");
  await tab.expect("#state", "Accepted: 32 points");
  await tab.press("Control+z", "Control+z");
  assert.equal(await draft(), 3);
});
