// A colour for each part of a shape, and the legend that names and hides them.

import { channels } from "./colours.js";
import { box, checkbox, fill } from "./dom.js";

/** @import { Mesh } from "./types.js" */

export class PartLegend {
  element = box("parts");
  /** By their names, so that they stay hidden on the next shape. @type {Set<string>} */
  #hidden = new Set();
  /** @type {{mesh: Mesh, cells: Uint32Array, colours: Uint8Array} | undefined} */
  #painted;
  #changed;

  /** @param {import("./pane.js").Pane} pane @param {() => unknown} changed */
  constructor(pane, changed) {
    this.#changed = changed;
    this.element.hidden = true;
    pane.element.append(this.element);
  }

  /** Lists a shape's parts, with their colours if it `isColoured` by them. @param {Mesh | undefined} mesh */
  show(mesh, isColoured = true) {
    this.element.hidden = !mesh?.parts.length;
    const parts = (mesh?.parts ?? []).map(({ name, colour }) => ({
      name,
      colour: isColoured ? colour : undefined,
    }));
    fill(this.element, parts, ({ name, colour }) => {
      const toggle = () => {
        if (!this.#hidden.delete(name)) this.#hidden.add(name);
        this.#painted = undefined;
        return this.#changed();
      };
      return checkbox(name, !this.#hidden.has(name), toggle, colour).label;
    });
  }

  /** The cells of the parts on show, and each point's colour if there are parts.
   * @param {Mesh} mesh @param {number} corners Of a cell. @returns {{cells: Uint32Array, colours?: Uint8Array}} */
  paint(mesh, corners = 3) {
    const { parts, places, cells } = mesh;
    if (!parts.length) return { cells };
    if (this.#painted?.mesh !== mesh) {
      const [tints, colours] = [
        parts.map(({ colour }) => channels(colour)),
        new Uint8Array(3 * places.length),
      ];
      places.forEach((place, point) => colours.set(tints[place], 3 * point));
      const areShown = parts.map(({ name }) => !this.#hidden.has(name));
      this.#painted = {
        mesh,
        colours,
        cells: cells.filter((_, at) => areShown[places[cells[at - (at % corners)]]]),
      };
    }
    return { cells: this.#painted.cells, colours: this.#painted.colours };
  }
}
