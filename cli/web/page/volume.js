// A case's image as the viewer and the orientation see it: voxels along three upright axes.

import { remembering } from "./api.js";
import { standing } from "./app.js";
import { contrast } from "./contrast.js";
import { clamp } from "./dom.js";
import { busy } from "./frame.js";
import { add, dot } from "./vectors.js";

/** @import { Point, Volume } from "./types.js" */

/** The gestures of every pane with a slice. */
export const SLICE_MOUSE = [
  ["Wheel", "Next or previous slice"],
  ["Ctrl + wheel", "Zoom"],
  ["Right drag", "Window and level"],
  ["Shift + drag", "Pan"],
];

/** A new slice reaches far beyond its object, to be safe. This zoom leaves most of that out. */
export const RESLICED_ZOOM = 1.6;

const read = remembering("volume");
/** @type {Volume | undefined} */
let suited;

/** Reads a case's image, and suits the window to it. @param {string} id */
export async function openVolume(id) {
  const volume = await busy(`Reading ${id}`, read({ case: id }, standing.stamps.data));
  if (volume !== suited) contrast.suit((suited = volume));
  return volume;
}

/** A slice's name. Without anatomical directions it is that of the axis across it. @param {Volume} volume @param {number} axis */
export function sliceName({ axis_names }, axis) {
  return axis_names[0] === "x" ? `Across ${axis_names[axis]}` : ["Sagittal", "Coronal", "Axial"][axis];
}

/** @param {Volume} volume @param {Point} index */
export function placeOf({ origin, steps }, index) {
  return steps.reduce((sum, step, k) => add(sum, step, index[k]), origin);
}

/** The nearest voxel. @param {Volume} volume @param {Point} point */
export function voxelAt({ origin, steps, size }, point) {
  return steps.map((step, k) =>
    clamp(Math.round(dot(add(point, origin, -1), step) / dot(step, step)), 0, size[k] - 1),
  );
}

/** @param {Volume} volume */
export const middleOf = ({ size }) => size.map((count) => Math.floor(count / 2));

/** The shortcuts that go through slices. @param {(steps: number) => unknown} scroll @returns {import("./types.js").Shortcut[]} */
export function sliceKeys(scroll) {
  return [
    {
      keys: ["ArrowUp", "ArrowDown"],
      does: "Previous or next slice",
      act: (key) => scroll(key === "ArrowUp" ? -1 : 1),
    },
    { keys: ["PageUp", "PageDown"], does: "Ten slices", act: (key) => scroll(key === "PageUp" ? -10 : 10) },
  ];
}
