// Random edits, undos, reloads and changes of settings in two tabs lose no accepted outline.
// SHAPEFIT_SEED and SHAPEFIT_STEPS give another run.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";

import { Desk } from "./driver.js";
import { SLICE, finish, slicesOf } from "./rods.js";
import { rod } from "./shapes.js";

const SEED = Number(process.env.SHAPEFIT_SEED ?? 1);
const STEPS = Number(process.env.SHAPEFIT_STEPS ?? 100);
const IDS = ["a", "b"];
/** No two of these numbers of slices have a plane in common. */
const COUNTS = [2, 3];
const desk = new Desk();
after(() => desk.close());

let seed = SEED * 7919;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const pick = (all) => all[Math.floor(random() * all.length)];

/** Every accepted outline in the files, by its case and plane. */
function onDisk() {
  const read = (id) =>
    JSON.parse(readFileSync(path.join(desk.folder, "work", "cases", `${id}.json`))).outlines;
  const all = IDS.flatMap((id) =>
    read(id).map(({ plane, accepted }) => [`${id} ${plane.origin} ${plane.x}`, accepted]),
  );
  return new Map(
    all.filter(([, accepted]) => accepted).map(([place, accepted]) => [place, JSON.stringify(accepted)]),
  );
}

async function visit(tab, view) {
  await tab.page.getByRole("button", { name: view, exact: true }).click();
  await tab.settle();
}

/** Each with its weight. */
const ACTS = {
  draw: [4, async (tab) => tab.clickAt(await tab.spot(SLICE, 0.32 + 0.06 * random(), 0.4 + 0.2 * random()))],
  accept: [6, (tab) => tab.press("r", "Enter")],
  clear: [1, (tab) => tab.press("c")],
  undo: [6, (tab) => tab.press("Control+z")],
  redo: [2, (tab) => tab.press("Control+y")],
  move: [2, (tab) => tab.press(pick(["ArrowUp", "ArrowDown", "[", "]"]))],
  reload: [1, (tab) => tab.visit()],
  points: [1, (tab) => tab.fill("Points, in every case", `${pick([10, 14, 17])}`)],
  slices: [1, (tab) => visit(tab, "Orient").then(() => tab.fill("Slices in every case", `${pick(COUNTS)}`))],
  axis: [
    1,
    async (tab) => {
      await visit(tab, "Orient");
      const end = (down) => tab.spot("The reference plane", 0.48 + 0.04 * random(), down + 0.04 * random());
      await tab.drag(await end(0.3), await end(0.66));
    },
  ],
};

test(`${STEPS} random steps from seed ${SEED} lose no accepted outline`, async (context) => {
  IDS.forEach((id) => desk.put(`rods/${id}.nrrd`, rod()));
  await desk.start("rods", "--work", "work");
  await desk.ask("save_settings", { revision: 0, change: { slices: COUNTS[0] } });
  for (const id of IDS) await finish(desk, id);
  const tabs = [await desk.openTab("#view=Landmark"), await desk.openTab("#view=Landmark")];
  // A tab hears of the other's edits only when it next edits, which is the worst case.
  const deafen = (tab) => tab.page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }));
  for (const tab of tabs) await deafen(tab);
  /** For each tab, the outlines that it has accepted or brought back, and those that it has replaced by doing so. */
  const [written, replaced] = [0, 1].map(() => tabs.map(() => new Set()));
  const [acts, log, tally] = [
    Object.entries(ACTS).flatMap(([name, [weight]]) => Array(weight).fill(name)),
    [],
    {},
  ];

  for (let step = 0, own = 0; step < STEPS; step++) {
    if (random() < 0.3) own = 1 - own;
    const [tab, name] = [tabs[own], pick(acts)];
    if (!/undo|redo/.test(name) && !tab.page.url().includes("view=Landmark")) await visit(tab, "Landmark");
    const before = onDisk();
    log.push(`${own} ${name}`);
    await ACTS[name][1](tab);
    if (name === "reload") await deafen(tab);
    const now = onDisk();
    const changed = [...new Set([...before.keys(), ...now.keys()])].filter(
      (at) => before.get(at) !== now.get(at),
    );
    assert.ok(changed.length <= (/accept|undo|redo/.test(name) ? 1 : 0), `${log}`);
    for (const at of changed) {
      const [was, is] = [before, now].map((all) => `${at} ${all.get(at)}`);
      // Undoing takes away only the tab's own outline, and gives back the one that it replaced.
      if (name === "undo") assert.ok(written[own].has(was) && replaced[own].has(is), `${log}`);
      else assert.ok(now.has(at), `${log}`);
      written[own].add(is);
      replaced[own].add(was);
      tally[name] = (tally[name] ?? 0) + 1;
    }
    if (/from elsewhere/.test(await tab.text("#alerts"))) tally.refused = (tally.refused ?? 0) + 1;
  }
  context.diagnostic(`accepted outlines changed or kept: ${JSON.stringify(tally)}`);
  assert.ok(tally.accept && tally.undo && tally.refused, "the run is too tame to show anything");

  // Each outline in the files is an accepted one again under some marks and number of slices that the page offers.
  const [kept, found] = [onDisk(), new Set()];
  for (const slices of COUNTS) {
    await desk.ask("save_settings", { revision: (await desk.ask("settings")).revision, change: { slices } });
    for (const id of IDS) {
      const { marks, replaced_marks } = await desk.ask("work", { case: id });
      for (const old of [marks, ...replaced_marks]) {
        await desk.edit(id, { marks: old });
        for (const { plane, accepted } of await slicesOf(desk, id)) {
          if (accepted) found.add(`${id} ${plane.origin} ${plane.x}`);
        }
      }
    }
  }
  assert.deepEqual([...found].sort(), [...kept.keys()].sort());
  assert.deepEqual([...tabs[0].faults, ...tabs[1].faults], []);
});
