// The cases' scores on two modes.

import { Chart } from "../chart.js";
import { MARK, RESULT, TRUTH } from "../colours.js";
import { aside, box, clamp, field, select, setOptions } from "../dom.js";

/** @import { ModelFacts } from "../types.js" */

export class Scatter {
  #chart = new Chart("The cases' scores", 200);
  #axes = [0, 1].map(() => select([], () => this.#draw()));
  #plot = box(
    "",
    box("row tight", field("Across", this.#axes[0]), field("Up", this.#axes[1])),
    this.#chart.element,
  );
  #empty = aside("A model file holds no scores. Open it with a data set of shapes to see their scores.");
  element = box("", this.#plot, this.#empty);
  /** @type {ModelFacts["scores"]} */
  #scores = [];
  /** @type {SVGElement | undefined} */
  #marker;
  /** @type {number[]} */
  #weights = [];
  #reach = 3;
  #picked;

  /** @param {(id: string) => void} picked */
  constructor(picked) {
    this.#picked = picked;
  }

  /** @param {ModelFacts["scores"]} scores @param {number} modes */
  start(scores, modes) {
    this.#scores = scores;
    [this.#plot.hidden, this.#empty.hidden] = [!scores.length || !modes, scores.length > 0];
    const count = scores[0]?.weights.length ?? 0;
    this.#axes.forEach((axis, k) => {
      setOptions(
        axis,
        Array.from({ length: count }, (_, mode) => [`${mode}`, `mode ${mode + 1}`]),
      );
      axis.selectedIndex = Math.min(k, count - 1);
    });
    this.#draw();
  }

  /** @param {number[]} weights */
  #place(weights) {
    return this.#axes.map(({ selectedIndex }) => weights[selectedIndex] ?? 0);
  }

  #draw() {
    const places = this.#scores.map(({ weights }) => this.#place(weights));
    this.#reach = 0.3 + places.flat().reduce((most, weight) => Math.max(most, Math.abs(weight)), 3);
    const labels = this.#axes.map(({ selectedIndex }) => `mode ${selectedIndex + 1}, sd`);
    this.#chart.start(
      [0, 1].map(() => [-this.#reach, this.#reach]),
      labels,
    );
    this.#scores.forEach(({ id }, i) => {
      const dot = this.#chart.dot(places[i], MARK, id);
      dot.classList.add("case");
      dot.onclick = () => this.#picked(id);
    });
    this.#marker = this.#chart.dot([0, 0], "none");
    for (const [name, value] of Object.entries({ r: "7", "stroke-width": "2" }))
      this.#marker.setAttribute(name, value);
    this.mark(this.#weights);
  }

  /** Rings the shape on show. @param {number[]} weights @param {string} [id] Its case, if it is one. */
  mark(weights, id) {
    this.#weights = weights;
    if (!this.#marker) return;
    this.#marker.setAttribute("stroke", id ? TRUTH : RESULT);
    this.#chart.move(
      this.#marker,
      this.#place(weights).map((weight) => clamp(weight, -this.#reach, this.#reach)),
    );
  }
}
