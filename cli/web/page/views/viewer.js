// Three linked slices of an image, with the truth and a search's shape on them.

import { coalesced, remembering } from "../api.js";
import { caseWithImage, chosen, standing, studio } from "../app.js";
import { CHOSEN, PLANES, RESULT, TRUTH } from "../colours.js";
import { contrastKey, contrastSection } from "../contrast.js";
import { box, checkbox, clamp, element, follow, section } from "../dom.js";
import { hint, sentence } from "../frame.js";
import { PartLegend } from "../legend.js";
import { zoomKeys } from "../pane.js";
import { ShapePane, layerOf } from "../shape-pane.js";
import { SlicePane } from "../slice-pane.js";
import { add, nearestPoint, pointAt, toSlice, toWorld } from "../vectors.js";
import { SLICE_MOUSE, middleOf, openVolume, placeOf, sliceKeys, sliceName, voxelAt } from "../volume.js";
import { Stepper } from "./stepper.js";

/** @import { Mesh, Point, Slice, View, Volume } from "../types.js" */
/** @import { Layer } from "../shape-pane.js" */

/** @type {{id: string, volume: Volume, truth?: Mesh} | undefined} */
let open;
/** The voxel at the crossing of the slices. */
let cursor = [0, 0, 0];
/** The axis of the slice that the pointer was last in. */
let active = 2;
/** @type {{id: string, place: Point} | undefined} */
let lastClick;

const isFlat = studio.dimension === 2;
const solid = new ShapePane("The shapes in 3D");
const stepper = new Stepper(
  () => (lastClick?.id === chosen.case?.id ? lastClick?.place : undefined),
  refresh,
);
const [legend, describeTruth] = [new PartLegend(solid, drawSolid), remembering("truth")];
const noTruth = element("p", { className: "bad" });
/** It changes with the files that the images and the true shapes come from. */
const stamp = () => [standing.stamps.data, standing.stamps.export];
const [showsTruth, showsFound, showsLines] = [
  checkbox("Truth", true, refresh, TRUTH),
  checkbox("Search", true, refresh, RESULT),
  checkbox("Cross-lines", !isFlat, refresh),
];
const equalised = checkbox("Equalise the histogram", false, refresh);

const isChosen = () => open?.id === chosen.case?.id;

const slices = (isFlat ? [2] : [2, 1, 0]).map((axis) => {
  const pane = new SlicePane(isFlat ? "The image" : `${["Sagittal", "Coronal", "Axial"][axis]} slice`);
  const cut = remembering("slice");
  const update = coalesced(async () => {
    if (!open) return;
    const { id, volume, truth } = open;
    const index = cursor[axis];
    const request = {
      case: id,
      at: { upright: [axis, index] },
      equalise: equalised.input.checked,
      truth: showsTruth.input.checked && Boolean(truth),
      found: showsFound.input.checked && isChosen() ? stepper.shown : undefined,
    };
    const slice = await cut(request, stamp());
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
  const truth = showsTruth.input.checked ? open?.truth : undefined;
  const [found, ray] = [showsFound.input.checked && isChosen() ? stepper.mesh : undefined, stepper.ray()];
  const front = found ?? truth;
  /** @type {Layer[]} */
  const layers = front ? [{ ...layerOf(front, found ? RESULT : TRUTH), ...legend.paint(front) }] : [];
  solid.picked = found && layers[0];
  if (ray) layers.push({ style: "points", points: new Float32Array(ray[1]), colour: CHOSEN, radius: 6 });
  // Green over the parts would change their colours.
  if (found && truth && !found.parts.length) layers.push({ ...layerOf(truth, TRUTH), opacity: 0.35 });
  if (found && !open?.truth) solid.frame(found.points, 3);
  legend.show(front);
  solid.caption.textContent = !front
    ? "Shapes appear here"
    : !front.parts.length
      ? ""
      : found
        ? "Search"
        : "Truth";
  solid.show(layers);
}

solid.onClick = (event) => {
  const place = solid.surfaceAt(event);
  return place && stepper.mesh && pick(nearestPoint(stepper.mesh.points, place));
};

async function refresh() {
  if (!isFlat) drawSolid();
  await updateSlices();
}

const updateSlices = () => Promise.all(slices.map(({ update }) => update()));

/** @param {Point} place */
function moveTo(place) {
  if (open) [cursor, lastClick] = [voxelAt(open.volume, place), { id: open.id, place }];
  stepper.follow();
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
  return pick(nearestPoint(points, place));
}

const panes = [...slices.map(({ pane }) => pane), ...(isFlat ? [] : [solid])];

/** @type {View} */
export const viewer = {
  name: "Viewer",
  stage: box(isFlat ? "panes" : "panes four", ...panes.map(({ element }) => element)),
  panel: [
    contrastSection(box("row", equalised.label)),
    section(
      "Overlays",
      box("row", showsTruth.label, showsFound.label, isFlat ? "" : showsLines.label),
      noTruth,
    ),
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
  draw: () => stepper.follow(),
  async show() {
    const id = caseWithImage();
    const describing = describeTruth({ case: id }, stamp()).catch((/** @type {Error} */ error) => error);
    const [volume, reply] = await Promise.all([openVolume(id), describing]);
    const truth = "points" in reply ? reply : undefined;
    if (open?.id !== id) cursor = truth ? voxelAt(volume, truth.centre) : middleOf(volume);
    open = { id, volume, truth };
    if (truth) solid.frame(truth.points, 3);
    solid.axisNames = volume.axis_names;
    showsTruth.input.disabled = !truth;
    noTruth.textContent = reply instanceof Error ? sentence(reply) : "";
    hint(
      `${isFlat ? "Wheel: zoom" : "Wheel: slices · Click: cross-lines"} · Right drag: window and level · S: search`,
    );
    await refresh();
    solid.unit = stepper.unit = slices[0].pane.unit;
    solid.redraw();
  },
};
