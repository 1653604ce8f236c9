// Three linked slices of an image, with the truth and a search's shape on them.

import { call, coalesced } from "../api.js";
import { caseWithImage, studio } from "../app.js";
import { CHOSEN, PLANES, RESULT, TRUTH } from "../colours.js";
import { contrastKey, contrastSection } from "../contrast.js";
import { box, checkbox, clamp, follow, section } from "../dom.js";
import { hint, say } from "../frame.js";
import { zoomKeys } from "../pane.js";
import { ShapePane } from "../shape-pane.js";
import { SlicePane } from "../slice-pane.js";
import { add, distance, least, pointAt, toSlice, toWorld } from "../vectors.js";
import { SLICE_MOUSE, middleOf, openVolume, placeOf, sliceKeys, sliceName, voxelAt } from "../volume.js";
import { Stepper } from "./stepper.js";

/** @import { Point, Routes, Slice, View, Volume } from "../types.js" */
/** @import { Layer } from "../shape-pane.js" */

/** @type {{id: string, volume: Volume, truth: Routes["truth"]} | undefined} */
let open;
/** The voxel at the crossing of the slices. */
let cursor = [0, 0, 0];
/** The axis of the slice that the pointer was last in. */
let active = 2;

const isFlat = studio.dimension === 2;
const solid = new ShapePane("The shapes in 3D");
const stepper = new Stepper(() => open && placeOf(open.volume, cursor), refresh);
const [showsTruth, showsFound, showsLines] = [
  checkbox("Truth", true, refresh, TRUTH),
  checkbox("Search", true, refresh, RESULT),
  checkbox("Cross-lines", !isFlat, refresh),
];
const equalised = checkbox("Equalise the histogram", false, refresh);

const slices = (isFlat ? [2] : [2, 1, 0]).map((axis) => {
  const pane = new SlicePane(isFlat ? "The image" : `${["Sagittal", "Coronal", "Axial"][axis]} slice`);
  let shown = "";
  const update = coalesced(async () => {
    if (!open) return;
    const { id, volume, truth } = open;
    const index = cursor[axis];
    const request = {
      case: id,
      at: { upright: [axis, index] },
      equalise: equalised.input.checked,
      truth: showsTruth.input.checked && Boolean(truth.points),
      found: showsFound.input.checked ? stepper.shown : undefined,
    };
    if (JSON.stringify(request) === shown) return pane.redraw();
    const slice = await call("slice", request);
    shown = JSON.stringify(request);
    pane.show(slice);
    const name = isFlat ? id : `${sliceName(volume, axis)} ${index + 1} of ${volume.size[axis]}`;
    pane.caption.textContent = slice.mirrored ? `${name}, mirrored` : name;
  });
  pane.caption.style.color = isFlat ? "" : PLANES[axis];
  pane.element.onpointerenter = () => (active = axis);
  pane.onScroll = isFlat ? undefined : (steps) => scroll(axis, steps);
  pane.overlay = (slice) => overlay(pane, slice, axis);
  pane.onPress = (point, event, slice) => {
    const place = toWorld(slice, point);
    moveTo(place);
    follow(
      event,
      (moved) => moveTo(toWorld(slice, pane.under(moved))),
      (dragged) => dragged || pickNear(place, 14 / pane.scale),
    );
  };
  return { pane, update };
});

/** @param {SlicePane} pane @param {Slice} slice @param {number} axis */
function overlay(pane, slice, axis) {
  if (!open) return;
  const { volume } = open;
  const centre = placeOf(volume, cursor);
  for (const other of showsLines.input.checked ? [0, 1, 2].filter((k) => k !== axis) : []) {
    // The other slice meets this one along the third axis. A gap keeps the crossing itself in view.
    const step = volume.steps[3 - axis - other];
    const gap = 12 / pane.scale / Math.hypot(...step);
    const halves = [-1, 1].map((sign) =>
      [gap, 1e4].map((far) => toSlice(slice, add(centre, step, sign * far))),
    );
    pane.stroke(halves, `${PLANES[other]}b0`, { width: 1 });
  }
  pane.strokeCut(slice.truth, TRUTH);
  pane.strokeCut(slice.landmarks, TRUTH, { width: 6 });
  pane.strokeCut(slice.found, RESULT);
  const ray = stepper.ray()?.map((point) => toSlice(slice, point));
  if (ray && Math.abs(ray[1][2]) < 2 * Math.hypot(...volume.steps[axis])) {
    pane.stroke([ray], CHOSEN);
    pane.dot(ray[1], CHOSEN);
  }
}

function drawSolid() {
  const { points, normals, cells } = open?.truth ?? {};
  const [found, ray] = [showsFound.input.checked ? stepper.mesh : undefined, stepper.ray()];
  /** @type {Layer[]} */
  const layers = [];
  if (ray) layers.push({ style: "points", points: new Float32Array(ray[1]), colour: CHOSEN, radius: 6 });
  if (found) layers.push({ style: "surface", ...found, colour: RESULT });
  if (points && showsTruth.input.checked) {
    layers.push({
      style: cells?.length ? "surface" : "points",
      points,
      normals,
      cells,
      colour: TRUTH,
      opacity: found ? 0.35 : 1,
    });
  }
  if (found && !points) solid.frame(found.points, 3);
  solid.picker = found && { layer: layers[ray ? 1 : 0], pick };
  solid.caption.textContent = layers.length ? "" : "Shapes appear here";
  solid.show(layers);
}

async function refresh() {
  if (!isFlat) drawSolid();
  await updateSlices();
}

const updateSlices = () => Promise.all(slices.map(({ update }) => update()));

/** @param {Point} place */
function moveTo(place) {
  if (open) cursor = voxelAt(open.volume, place);
  return updateSlices();
}

/** @param {number} axis @param {number} steps */
function scroll(axis, steps) {
  if (open) cursor = cursor.with(axis, clamp(cursor[axis] + steps, 0, open.volume.size[axis] - 1));
  return updateSlices();
}

/** Chooses a vertex of the search's shape, and brings the slices to it. @param {number} vertex */
function pick(vertex) {
  if (open && stepper.mesh) cursor = voxelAt(open.volume, pointAt(stepper.mesh.points, vertex));
  return stepper.pick(vertex);
}

/** Chooses the nearest vertex, if the search's cut passes within `reach`. @param {Point} place @param {number} reach */
function pickNear(place, reach) {
  const [points, slice] = [stepper.mesh?.points, slices.find((_, i) => 2 - i === active)?.pane.slice];
  if (!points || !slice?.found) return;
  const [cut, [x, y]] = [slice.found, toSlice(slice, place)];
  const edge = cut.length ? Math.hypot(cut[2] - cut[0], cut[3] - cut[1]) : 0;
  if (!cut.some((_, i) => i % 2 === 0 && Math.hypot(cut[i] - x, cut[i + 1] - y) < reach + edge)) return;
  return pick(
    least(Array.from({ length: points.length / 3 }, (_, i) => distance(pointAt(points, i), place))),
  );
}

const panes = [...slices.map(({ pane }) => pane), ...(isFlat ? [] : [solid])];

/** @type {View} */
export const viewer = {
  name: "Viewer",
  stage: box(isFlat ? "panes" : "panes four", ...panes.map(({ element }) => element)),
  panel: [
    contrastSection(box("row", equalised.label)),
    section("Overlays", box("row", showsTruth.label, showsFound.label, isFlat ? "" : showsLines.label)),
    ...stepper.sections,
  ],
  keys: [
    ...(isFlat ? [] : sliceKeys((steps) => scroll(active, steps))),
    ...stepper.keys,
    { keys: ["t"], does: "Show the truth", act: () => showsTruth.input.click() },
    { keys: ["x"], does: "Show the cross-lines", act: () => showsLines.input.click() },
    { keys: ["e"], does: "Equalise the histogram", act: () => equalised.input.click() },
    contrastKey,
    ...zoomKeys(panes),
  ],
  mouse: [
    ["Click or drag", "Move the cross-lines"],
    ["Click on the search's shape", "Choose a point"],
    ...SLICE_MOUSE,
  ],
  async show() {
    const id = caseWithImage();
    stepper.follow(id);
    if (open?.id !== id || !open.truth.points) {
      const [volume, truth] = await Promise.all([
        openVolume(id),
        call("truth", { case: id }).catch((error) => (say(error), {})),
      ]);
      const isNew = open?.id !== id;
      open = { id, volume, truth };
      const { centre, points } = open.truth;
      if (isNew) cursor = centre ? voxelAt(volume, centre) : middleOf(volume);
      if (points) solid.frame(points, 3);
      solid.axisNames = volume.axis_names;
      showsTruth.input.disabled = !points;
    }
    hint(
      `${isFlat ? "Wheel: zoom" : "Wheel: slices · Click: cross-lines"} · Right drag: window and level · S: search`,
    );
    await refresh();
    solid.unit = stepper.unit = slices[0].pane.unit;
    solid.redraw();
  },
};
