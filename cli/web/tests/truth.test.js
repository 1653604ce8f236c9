// What the page shows is true of what is chosen, and of the files as they are now.

import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import path from "node:path";
import { after, afterEach, before, test } from "node:test";

import { Desk } from "./driver.js";
import { around, disc, discMask } from "./shapes.js";

const LONG = "patient-0001_2024-03-17_left-ventricle_diastole_";
const IDS = ["a", "b", "c", "d", `${LONG}1`, `${LONG}2`];
const radius = (k) => 18 + 2 * k;
const desk = new Desk();
let tab;

before(async () => {
  const rows = IDS.map((id, k) => {
    const stretch = 1.2 + 0.07 * ((k * 2) % 5);
    desk.put(`images/${id}.nrrd`, disc(radius(k), stretch));
    desk.put(`masks/${id}.nrrd`, discMask(radius(k), stretch));
    return `${id},masks/${id}.nrrd,images/${id}.nrrd,no\n`;
  });
  desk.put("masks/empty.nrrd", discMask(-1));
  const odd = [
    "part,masks/a.nrrd,images/a.nrrd,yes",
    "empty,masks/empty.nrrd,images/a.nrrd,no",
    "unseen,masks/c.nrrd,images/gone.nrrd,no",
  ];
  desk.put("sound.csv", `id,shape,image,partial\n${rows.join("")}`);
  desk.put("all.csv", `id,shape,image,partial\n${rows.join("")}${odd.join("\n")}\n`);
  await desk.start("all.csv");
  tab = await desk.openTab();
});
afterEach(() => assert.deepEqual(tab.faults, []));
after(() => desk.close());

const marked = () => tab.page.locator("#cases [aria-selected=true] span:first-child").allInnerTexts();
const isVisible = (selector) => tab.page.locator(selector).isVisible();

async function assertShows(id) {
  assert.deepEqual(await marked(), [id]);
  assert.match(await tab.text(".caption"), new RegExp(`^${id}: its own shape`));
}

test("Modes shows the case that the list marks, or the list marks none", async () => {
  assert.deepEqual([await tab.text(".caption"), await marked()], ["The mean shape", []]);
  await tab.goTo("b");
  await tab.press("2", "]", "1");
  await assertShows("c");
  const picture = await tab.picture("The model's shape");
  await tab.visit();
  await assertShows("c");
  assert.equal(await tab.picture("The model's shape"), picture);
  await tab.choose("Kind", "hybrid");
  await assertShows("c");

  await tab.goTo("part");
  assert.equal(await tab.text(".caption"), "The mean shape. part has no scores: it is partial.");
  assert.equal(await tab.page.getByLabel("Mode 1", { exact: true }).inputValue(), "0");
  await tab.page.evaluate(() => document.activeElement.blur());
  await tab.press("ArrowRight");
  assert.deepEqual([await tab.text(".caption"), await marked()], ["Mode 1 at +0.5 sd", []]);
  assert.match(await tab.text(".ends"), /^[\d.]+( \w+)? inwards\s+[\d.]+( \w+)? outwards$/);
});

test("an empty mask and a missing image stop only their own cases, and say why", async () => {
  assert.match(await tab.text("#panel"), /from 7 cases.*Left out empty: .*empty\.nrrd/s);
  assert.equal(await tab.page.locator("circle.case").count(), 7);
  await tab.goTo("empty");
  assert.match(await tab.text(".caption"), /empty has no scores: .*empty\.nrrd/);
  await tab.press("2");
  assert.match(await tab.text("#panel"), /empty\.nrrd/);
  await tab.press("]");
  assert.match(await tab.text("#notice"), /gone\.nrrd: there is no such file/);
  await tab.goTo("a");
  await tab.press("s");
  assert.match(await tab.text("#iteration"), /Dice (0\.9|1)/);
  assert.match(await tab.text("#panel"), /trained on this case.*Not learned from.*: unseen\./s);
  assert.doesNotMatch(await tab.text("body"), /\.nrrd/);
});

test("a search goes with the case, the appearance and the start that are chosen", async () => {
  const release = await tab.hold("volume");
  for (const key of "]]s") await tab.page.keyboard.press(key);
  await release();
  assert.deepEqual([await marked(), await tab.text(".caption")], [["c"], "c"]);
  assert.match(await tab.text("#iteration"), /Dice (0\.9|1)/);
  const yellow = () => tab.share("The image", (red, green, blue) => red > blue + 80 && red > green);
  assert.ok(await yellow());

  await tab.choose("Appearance", "learned (slow to train)");
  assert.deepEqual([await isVisible("#iteration"), await yellow()], [false, 0]);
  await tab.choose("Appearance", "profiles");
  await tab.choose("Start", "at the last click");
  const search = tab.page.getByRole("button", { name: "Search", exact: true });
  assert.ok(await search.isDisabled());
  await tab.clickAt((await tab.sight("The image"))([58, 54]));
  await tab.press("s", "Home");
  assert.match(await tab.text("#iteration"), /the start · Dice 0\.[4-7]/);
  await tab.press("]", "s");
  assert.deepEqual([await search.isDisabled(), await isVisible("#iteration")], [true, false]);
});

test("a message goes with its case and with its cause", async () => {
  await tab.press("3", "p");
  assert.match(await tab.text("#message"), /nothing to learn from/);
  await tab.press("[");
  assert.ok(!(await isVisible("#message")));
  // The refusal arrives when another case is on show.
  const release = await tab.hold("redistribute");
  await tab.press("r", "[");
  await release();
  assert.ok(!(await isVisible("#message")));

  await tab.goTo("unseen");
  assert.ok(await isVisible("#notice"));
  desk.put("images/gone.nrrd", disc(22));
  await tab.expect(".caption", "unseen");
  assert.ok(!(await isVisible("#notice")));
});

test("the export says what it holds now, in every tab", async () => {
  const outline = (k) => ({ points: [0, 1, 2, 3, 4, 5].map((step) => around(radius(k), step / 6)) });
  await tab.press("4");
  for (const k of [0, 1, 2]) await desk.edit(IDS[k], { accept: [0, outline(k)] });
  await tab.expect("#panel", "3 of 9 cases finished");
  await tab.press("e");
  assert.match(
    await tab.text("#panel"),
    /Exported 3 cases, and left out 6 unfinished: d, patient.*, part, empty, unseen\./,
  );

  const second = await desk.openTab("#view=Landmark&case=c");
  await second.click("Take back");
  await tab.expect("#panel", /2 of 9 cases finished.*out of date/s);
  assert.match(await tab.text(".sheet"), /c\s+0 of 1 accepted/);
  assert.doesNotMatch(await tab.text("#panel"), /Exported/);
  await second.press("Control+z");
  await tab.expect("#panel", "Exported 3 cases");
  await second.page.close();

  const [image, aside] = ["images/b.nrrd", "b.nrrd"].map((name) => path.join(desk.folder, name));
  renameSync(image, aside);
  await tab.expect(".sheet", /b\.nrrd is gone/);
  await tab.press("e");
  assert.match(await tab.text("#panel"), /Exported 2 cases, and left out 7 unfinished: b, d/);
  assert.equal(desk.run("info", "all.csv.landmarking/export/shapes").cases, 2);
  renameSync(aside, image);
});

test("nothing is clipped at 1300 × 800, and long ids are whole", async () => {
  await tab.goTo(IDS[5]);
  for (const view of "12345") {
    await tab.press(view);
    const clipped = await tab.page
      .locator("h1, h2, .caption, #cases span, #hint, header, button")
      .evaluateAll((all) =>
        all
          .filter((own) => own.scrollWidth > own.clientWidth + 1 || own.scrollHeight > own.clientHeight + 1)
          .map((own) => own.textContent),
      );
    assert.deepEqual(clipped, []);
    await tab.shoot(`long${view}`);
  }
});

test("a model file may have been trained on the case, and scores the cases that it can", async () => {
  desk.run("build", "sound.csv", "-o", "discs.shapefit", "--appearance", "profile");
  await desk.start("all.csv", "--model", "discs.shapefit");
  await tab.visit(desk.url);
  assert.equal(await tab.page.locator("circle.case").count(), 7);
  await tab.press("2", "s");
  assert.match(await tab.text("#panel"), /Dice (0\.9|1).*may be one of the model's training cases/s);
});

test("under a learned model, a point's profile is compared with those of the other cases alone", async () => {
  const frozen = (name) => path.join(import.meta.dirname, "../../tests/frozen", name);
  const [mask, image] = ["plane-mask.png", "plane.png"].map(frozen);
  desk.put("pair.csv", `id,shape,image\nown,${mask},${image}\nother,${mask},later.png\n`);
  const model = frozen("plane-learned.shapefit");
  await desk.start("pair.csv", "--model", model);
  await tab.visit(`${desk.url}#view=Viewer`);
  const search = { model: { source: "file" }, case: "own", learned: false };
  const { steps } = await desk.ask("search", { search });
  const { points } = await desk.ask("step", { search, step: steps.length - 1 });
  const pickPoint = async () => {
    await tab.press("s");
    await tab.clickAt((await tab.sight("The image"))(points.slice(0, 2)));
  };
  await pickPoint();
  assert.match(await tab.text("#panel"), /No profile: .*later\.png/);

  desk.run("segment", model, image, "-o", "found");
  const [first, second] = desk.run("measure", "found/plane.png", mask, "--parts").parts;
  const dice = ((first.dice + second.dice) / 2).toFixed(3);
  assert.match(await tab.text("#panel"), new RegExp(`final mask has Dice ${dice}. .* the mean of 2 parts`));

  desk.put("later.png", readFileSync(image));
  await tab.page.locator("#iteration").waitFor({ state: "hidden" });
  await pickPoint();
  assert.match(await tab.text("#panel"), /this one is of the other open cases.*other cases ±sd/s);
});
