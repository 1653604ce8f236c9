// The image along a landmark's normal, on which the landmark can be moved.

import { call, coalesced } from "../api.js";
import { Chart, span } from "../chart.js";
import { CHOSEN, SURFACE } from "../colours.js";
import { aside, box, clamp, field, follow, section, select } from "../dom.js";
import { add } from "../vectors.js";

/** @import { Profile, Shortcut } from "../types.js" */
/** @import { OutlineEditor } from "./outline-editor.js" */
/** @import { SlicePane } from "../slice-pane.js" */

/** In pixels of the image, each way. */
const REACH = 12;

export class PointProfile {
  #chart = new Chart("The point's profile", 130);
  #kind = select(
    [
      ["intensity", "intensity"],
      ["gradient", "gradient"],
    ],
    () => this.#plot(0),
  );
  #plotted = box("", field("Show the", this.#kind), this.#chart.element);
  #advice = aside("Click a point to see the image along its normal.");
  element = section("The point's profile", this.#advice, this.#plotted);
  /** @type {Profile | undefined} */
  #profile;
  #editor;
  #pane;
  #where;

  /** @param {OutlineEditor} editor @param {SlicePane} pane @param {() => object} where The case and the slice. */
  constructor(editor, pane, where) {
    this.#editor = editor;
    this.#pane = pane;
    this.#where = where;
    this.#plotted.hidden = true;
    this.#chart.element.onpointerdown = (event) => {
      this.#move(this.#chart.under(event));
      follow(
        event,
        (moved) => this.#move(this.#chart.under(moved)),
        () => editor.commit(),
      );
    };
  }

  update = coalesced(async () => {
    const { outline, chosen: point } = this.#editor;
    const request = { ...this.#where(), outline, point, reach: REACH * (this.#pane.slice?.pixel ?? 1) };
    // A point with no neighbour has no normal, and so no profile.
    this.#profile = point < 0 ? undefined : await call("profile", request).catch(() => undefined);
    [this.#plotted.hidden, this.#advice.hidden] = [!this.#profile, Boolean(this.#profile)];
    this.#plot(0);
    this.#pane.redraw();
  });

  /** @param {number} offset Where the point is now. */
  #plot(offset) {
    if (!this.#profile) return;
    const { offsets, intensity, gradient } = this.#profile;
    const values = this.#kind.value === "gradient" ? gradient : intensity;
    const unit = this.#pane.unit && `, ${this.#pane.unit}`;
    this.#chart.start(
      [[offsets[0], -offsets[0]], span(values)],
      [`from inside to outside${unit}; click to move the point`, ""],
    );
    this.#chart.line(
      offsets.map((x, i) => [x, values[i]]),
      SURFACE,
    );
    this.#chart.rule(offset, CHOSEN);
  }

  /** @param {number} offset */
  #move(offset) {
    if (!this.#profile) return;
    const { offsets, positions } = this.#profile;
    const within = clamp(offset, offsets[0], -offsets[0]);
    const way = add(positions[positions.length - 1], positions[0], -1);
    this.#editor.moveChosen(add(positions[0], way, (1 - within / offsets[0]) / 2));
    this.#plot(within);
  }

  draw() {
    if (this.#profile && this.#editor.chosen >= 0)
      this.#pane.stroke([this.#profile.positions], CHOSEN, { width: 1 });
  }

  /** @returns {Shortcut[]} */
  get keys() {
    /** @param {string} key */
    const nudge = async (key) => {
      await this.update();
      if (!this.#profile) return;
      this.#move((key === "i" ? -0.5 : 0.5) * (this.#pane.slice?.pixel ?? 1));
      return this.#editor.commit();
    };
    return [
      { keys: ["i", "o"], does: "Move the point half a pixel in or out", act: nudge },
      {
        keys: ["g"],
        does: "Intensity or gradient profile",
        act: () => ((this.#kind.selectedIndex ^= 1), this.#plot(0)),
      },
    ];
  }
}
