// Placing, dragging and removing an outline's points on a slice.

import { call, coalesced } from "../api.js";
import { CHOSEN } from "../colours.js";
import { follow } from "../dom.js";
import { add, distance, least } from "../vectors.js";

/** @import { SlicePane } from "../slice-pane.js" */
/** @import { Outline, Point, Shortcut } from "../types.js" */

/** @typedef {{edited: (outline: Outline) => unknown, chose: () => unknown}} Hooks */

/** @type {Outline} */
export const NO_OUTLINE = { points: [], keys: [] };

export class OutlineEditor {
  outline = NO_OUTLINE;
  /** The index of the chosen point, or -1. */
  chosen = -1;
  /** The spline through the points. @type {Point[]} */
  #curve = [];
  /** Whether the chosen point has just been placed, so that the next one follows it. */
  #isTracing = false;
  #isPressed = false;
  #pane;
  #hooks;

  /**
   * @param {SlicePane} pane
   * @param {Hooks} hooks
   */
  constructor(pane, hooks) {
    this.#pane = pane;
    this.#hooks = hooks;
    pane.onPress = (point, event) => this.#press(point, event);
  }

  /** Shows an outline from elsewhere, unless a point is in hand. @param {Outline} outline */
  show(outline) {
    if (!this.#isPressed && outline !== this.outline) this.#put(outline);
    this.#pane.redraw();
  }

  /** @param {Outline} outline */
  #put(outline) {
    if (outline.points.length !== this.outline.points.length) this.#isTracing = false;
    this.outline = outline;
    if (this.chosen >= outline.points.length) this.chosen = -1;
    this.#pane.redraw();
    return this.#fetchCurve();
  }

  /** Starts afresh, as on another slice. */
  forget() {
    [this.chosen, this.#isTracing, this.#curve, this.outline] = [-1, false, [], NO_OUTLINE];
    this.#isPressed = false;
  }

  #fetchCurve = coalesced(async () => {
    const { outline } = this;
    // Points that are all in one place have no spline, and straight lines will do for them.
    const straight = { curve: outline.points };
    const { curve } =
      outline.points.length < 3 ? straight : await call("curve", { outline }).catch(() => straight);
    this.#curve = this.outline.points.length ? curve : [];
    this.#pane.redraw();
  });

  /** @param {string} colour */
  draw(colour) {
    const { points, keys } = this.outline;
    this.#pane.stroke([[...this.#curve, ...this.#curve.slice(0, 1)]], colour, { width: 1.3 });
    points.forEach((point, i) => {
      const square = keys.includes(i);
      const label = square ? `key ${keys.indexOf(i) + 1}` : i === 0 || i === this.chosen ? `${i + 1}` : "";
      this.#pane.dot(point, i === this.chosen ? CHOSEN : colour, { square, radius: square ? 5 : 3.5, label });
    });
  }

  /** @param {Point} point @param {PointerEvent} event */
  #press(point, event) {
    const hit = least(
      this.outline.points.map((other) => distance(point, other)),
      8 / this.#pane.scale,
    );
    if (hit < 0 && event.altKey) return;
    if (hit < 0) this.#insert(point);
    else [this.chosen, this.#isTracing] = [hit, false];
    if (event.altKey) return this.remove();
    // The point keeps its distance from the pointer, so that it does not jump when it is picked up.
    const grip = add(this.outline.points[this.chosen], point, -1);
    this.#pane.redraw();
    this.#isPressed = true;
    follow(
      event,
      (moved) => this.moveChosen(add(this.#pane.under(moved), grip)),
      (dragged) => {
        // Another slice may have come up meanwhile.
        if (!this.#isPressed) return;
        this.#isPressed = false;
        return dragged || hit < 0 ? this.commit() : this.#hooks.chose();
      },
    );
  }

  /** After the point just placed, or else where it lengthens the outline least. @param {Point} point */
  #insert(point) {
    const { points, keys } = this.outline;
    const detours = points.map((from, i) => {
      const to = points[(i + 1) % points.length];
      return distance(from, point) + distance(point, to) - distance(from, to);
    });
    const at = this.#isTracing ? this.chosen + 1 : least(detours) + 1;
    const isTracing = this.#isTracing || !points.length;
    this.#put({
      points: points.toSpliced(at, 0, point),
      keys: keys.map((key) => (key >= at ? key + 1 : key)),
    });
    [this.chosen, this.#isTracing] = [at, isTracing];
  }

  /** Takes the chosen point in hand, and shows it elsewhere. It is saved by `commit`. @param {Point} place */
  moveChosen(place) {
    if (this.chosen < 0) return;
    this.#isPressed = true;
    this.#put({ ...this.outline, points: this.outline.points.with(this.chosen, place) });
  }

  commit() {
    this.#isPressed = false;
    return this.#hooks.edited(this.outline);
  }

  remove = () => {
    const {
      chosen: at,
      outline: { points, keys },
    } = this;
    if (at < 0) return;
    const wasTracing = this.#isTracing;
    this.#put({
      points: points.toSpliced(at, 1),
      keys: keys.filter((key) => key !== at).map((key) => (key > at ? key - 1 : key)),
    });
    [this.chosen, this.#isTracing] = wasTracing ? [at - 1, at > 0] : [-1, false];
    return this.commit();
  };

  toggleKey = () => {
    const {
      chosen: at,
      outline: { points, keys },
    } = this;
    if (at < 0) return;
    this.#put({ points, keys: keys.includes(at) ? keys.filter((key) => key !== at) : [...keys, at] });
    return this.commit();
  };

  /** @param {number} at */
  #choose(at) {
    [this.chosen, this.#isTracing] = [at, false];
    this.#pane.redraw();
    return this.#hooks.chose();
  }

  /** @returns {Shortcut[]} */
  get keys() {
    /** @param {string} key */
    const step = (key) => {
      const count = this.outline.points.length;
      return (
        count &&
        this.#choose(
          (Math.max(this.chosen, key === "ArrowLeft" ? 0 : -1) + (key === "ArrowLeft" ? count - 1 : 1)) %
            count,
        )
      );
    };
    return [
      { keys: ["ArrowLeft", "ArrowRight"], does: "Previous or next point", act: step },
      { keys: ["Escape"], does: "Choose no point", act: () => this.#choose(-1) },
      { keys: ["Delete", "Backspace"], does: "Remove the point", act: this.remove },
      { keys: ["k"], does: "Make it a key point, or not", act: this.toggleKey },
    ];
  }
}
