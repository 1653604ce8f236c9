// The scale of the colours of displacements.

import { DISPLACEMENTS } from "./colours.js";
import { box, measured } from "./dom.js";

/** @typedef {{colours: string[], labels: string[]}} Scale */

/** @param {number} reach The value at each end. @param {string} unit @param {boolean} hasInside @returns {Scale} */
export function displacementScale(reach, unit, hasInside) {
  const length = measured(reach, unit);
  // Bare landmarks have no inside, so their displacements are distances.
  return hasInside
    ? { colours: DISPLACEMENTS, labels: [`${length} inwards`, `${length} outwards`] }
    : { colours: DISPLACEMENTS.slice(2), labels: ["0", length] };
}

export class ColourBar {
  #bar = box("legend");
  #ends = box("ends");
  element = box("", this.#bar, this.#ends);

  /** @param {Scale} scale */
  show({ colours, labels }) {
    this.#bar.style.background = `linear-gradient(to right, ${colours})`;
    this.#ends.replaceChildren(...labels.map((label) => box("", label)));
  }
}
