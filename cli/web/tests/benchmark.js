// Times the studio in Chromium, from an input event to the frame that shows its result.

import { writeFileSync } from "node:fs";
import path from "node:path";

import { Desk } from "./driver.js";
import { relief, sheet } from "./shapes.js";

const SIZE = [512, 512, 300];
const REPEATS = 60;

/** A CT-like volume as an NRRD file: a noisy ellipsoid in air, or else its mask. */
function volume(isMask) {
  const voxels = new (isMask ? Uint8Array : Int16Array)(SIZE[0] * SIZE[1] * SIZE[2]);
  for (let z = 0, at = 0; z < SIZE[2]; z++) {
    for (let y = 0; y < SIZE[1]; y++) {
      for (let x = 0; x < SIZE[0]; x++, at++) {
        const radius = ((x - 256) / 200) ** 2 + ((y - 256) / 150) ** 2 + ((z - 150) / 140) ** 2;
        voxels[at] = isMask
          ? +(radius < 0.16)
          : (radius < 1 ? 40 : -1000) + 100 * (radius < 0.16) + 40 * Math.random();
      }
    }
  }
  const fields = `type: ${isMask ? "uchar" : "short"}\ndimension: 3\nsizes: ${SIZE.join(" ")}\nendian: little\nencoding: raw`;
  const place = "space: LPS\nspace directions: (0.7,0,0) (0,0.7,0) (0,0,1.25)";
  return Buffer.concat([Buffer.from(`NRRD0004\n${fields}\n${place}\n\n`), Buffer.from(voxels.buffer)]);
}

/** Runs in the page. The caption changes when the reply is in, and the picture is drawn in the next frame. */
async function respond(canvas, repeats) {
  const caption = canvas.parentElement.querySelector(".caption");
  const slider = document.querySelector(".mode input");
  const times = [];
  for (let k = 0; k < repeats; k++) {
    const replied = new Promise((done) =>
      new MutationObserver((_, own) => done(own.disconnect())).observe(caption, { childList: true }),
    );
    const began = performance.now();
    if (slider) Object.assign(slider, { value: k / 10 - 2.9 }).dispatchEvent(new Event("input"));
    else canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: 100 }));
    await replied;
    // A task that is queued in a frame runs once that frame is painted.
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - began);
    await new Promise((done) => setTimeout(done, 20 * Math.random()));
  }
  return times.sort((a, b) => a - b);
}

/** Runs in the page. Turning a shape needs no reply, so the next frame shows it. */
async function turn(_, repeats) {
  const times = [];
  for (let k = 0; k < repeats; k++) {
    const began = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key: k % 12 < 6 ? "a" : "d" }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b);
}

async function report(tab, pane, what, act = respond) {
  await tab.page.setViewportSize({ width: 1440, height: 900 });
  await tab.settle();
  const times = await tab.page.getByRole("img", { name: pane }).evaluate(act, REPEATS);
  const at = (share) => times[Math.floor(share * (REPEATS - 1))].toFixed(0);
  console.log(`| ${what} | ${at(0.5)} | ${at(0.95)} |`);
}

const desk = new Desk();
try {
  console.log("| response, ms | median | 95th percentile |\n|---|---|---|");
  writeFileSync(path.join(desk.folder, "image.nrrd"), volume(false));
  writeFileSync(path.join(desk.folder, "mask.nrrd"), volume(true));
  writeFileSync(path.join(desk.folder, "case.csv"), "image,shape\nimage.nrrd,mask.nrrd\n");
  await desk.start("case.csv");
  const viewer = await desk.openTab("#view=Viewer");
  for (const name of ["Axial", "Coronal", "Sagittal"])
    await report(viewer, `${name} slice`, `scrolling ${name.toLowerCase()} slices`);
  await viewer.shoot("large");
  await desk.kill();

  desk.run("synth", "kidney", "-o", "kidneys", "--bending", "5");
  const { points } = desk.run(
    "build",
    "kidneys/labels",
    "-o",
    "fine.shapefit",
    "--points",
    "10000",
    "--model",
    "ddm",
  );
  await desk.start("--model", "fine.shapefit");
  await report(await desk.openTab(), "The model's shape", `dragging a mode of ${points} points`);

  desk.put(
    "sheets/fine.obj",
    sheet(224, (x, z) => [x, relief(x, z, 8), z]),
  );
  await desk.start("sheets");
  const surface = await desk.openTab("#view=Surface");
  await report(surface, "The surface to landmark", "turning an open mesh of 100,000 triangles", turn);
} finally {
  await desk.close();
}
