// The little arithmetic that it takes to go between the screen, a slice and the world.

/** @import { Point, Slice } from "./types.js" */

/** @param {Point} a @param {Point} b */
export const dot = (a, b) => a.reduce((sum, x, k) => sum + x * b[k], 0);

/** `a + times · b`. @param {Point} a @param {Point} b */
export const add = (a, b, times = 1) => a.map((x, k) => x + times * b[k]);

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(...add(a, b, -1));

/** @param {Point} a @param {Point} b */
export const cross = (a, b) =>
  [0, 1, 2].map((k) => a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]);

/** @param {Point} a */
export const unit = (a) => a.map((x) => x / Math.hypot(...a));

/** @param {Slice} slice @param {Point} point */
export const toWorld = ({ origin, axes }, [x, y]) => add(add(origin, axes[0], x), axes[1], y);

/** Across the slice, down it, and out of it. @param {Slice} slice @param {Point} point */
export const toSlice = ({ origin, axes }, point) => axes.map((axis) => dot(axis, add(point, origin, -1)));

/** The point at `index` of a flat array. @param {Float32Array} points @param {number} index */
export const pointAt = (points, index) => Array.from(points.subarray(3 * index, 3 * index + 3));

/** The index of the nearest point of a flat array. @param {Float32Array} points @param {Point} place */
export function nearestPoint(points, [x, y, z]) {
  const gap = (/** @type {unknown} */ _, /** @type {number} */ i) =>
    Math.hypot(points[3 * i] - x, points[3 * i + 1] - y, points[3 * i + 2] - z);
  return least(Array.from({ length: points.length / 3 }, gap));
}

/** The index of the least cost, or -1 if none is under `most`. @param {number[]} costs */
export function least(costs, most = Infinity) {
  return costs.reduce((best, cost, i) => (cost < (costs[best] ?? most) ? i : best), -1);
}
