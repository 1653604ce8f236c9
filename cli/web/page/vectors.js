// The little arithmetic that it takes to go between the screen, a slice and the world.

/** @import { Point, Slice } from "./types.js" */

/** @param {Point} a @param {Point} b */
export const dot = (a, b) => a.reduce((sum, x, k) => sum + x * b[k], 0);

/** `a + times · b`. @param {Point} a @param {Point} b */
export const add = (a, b, times = 1) => a.map((x, k) => x + times * b[k]);

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(...add(a, b, -1));

/** @param {Slice} slice @param {Point} point */
export const toWorld = ({ origin, axes }, [x, y]) => add(add(origin, axes[0], x), axes[1], y);

/** Across the slice, down it, and out of it. @param {Slice} slice @param {Point} point */
export const toSlice = ({ origin, axes }, point) => axes.map((axis) => dot(axis, add(point, origin, -1)));

/** The point at `index` of a flat array. @param {Float32Array} points @param {number} index */
export const pointAt = (points, index) => Array.from(points.subarray(3 * index, 3 * index + 3));

/** The index of the least cost, or -1 if none is under `most`. @param {number[]} costs */
export function least(costs, most = Infinity) {
  return costs.reduce((best, cost, i) => (cost < (costs[best] ?? most) ? i : best), -1);
}
