// A specimen beside a template. Their landmarks turn them to be seen from the same side.

import { remembering } from "../api.js";
import { box } from "../dom.js";
import { add, dot } from "../vectors.js";
import { scheme } from "./landmark-list.js";
import { SpecimenPane } from "./specimen-pane.js";

/** @import { Point, Routes } from "../types.js" */

export class SpecimenPair {
  own = new SpecimenPane("The surface to landmark");
  example = new SpecimenPane("A template");
  element = box("panes", this.own.element, this.example.element);
  /** From the specimen to the template, if they have enough landmarks. @type {Routes["turn"] | undefined} */
  #turn;
  #fit = remembering("turn");

  constructor() {
    this.own.onTurn = () => this.#follow();
    this.example.element.hidden = true;
  }

  /** @param {string} id @param {string} [template] */
  async open(id, template) {
    const { own, example } = this;
    const [isNew, wasTemplate] = [id !== own.id, template === own.id];
    if (isNew) this.#turn = undefined;
    // A template that cannot be read says so when it is chosen.
    const showing =
      template &&
      example.open(template).then(
        () => true,
        () => false,
      );
    const [, hasExample] = await Promise.all([own.open(id), showing]);
    if (wasTemplate) example.turn = own.turn;
    example.element.hidden = !hasExample;
    this.element.classList.toggle("beside", Boolean(hasExample));

    const [old, pairs] = [this.#turn, hasExample ? this.#pairs() : []];
    this.#turn = pairs.length ? await this.#fit({ pairs }).catch(() => undefined) : undefined;
    example.caption.textContent = `Template ${template}${this.#turn?.is_mirrored ? ", of the other hand" : ""}`;
    if (!this.#turn || this.#turn === old) return;
    // The next specimen comes up as the last one lay.
    const { rows } = this.#turn;
    if (isNew)
      own.turn = this.#carried(example.turn, (axis) =>
        rows.reduce((sum, row, k) => add(sum, row, axis[k]), [0, 0, 0]),
      );
    else this.#follow();
  }

  /** Turns both, if they hide a landmark. @param {string} key */
  reveal(key) {
    [this.own, this.example].forEach((pane) => pane.reveal(key));
  }

  /** The landmarks that both have, if there are three. With the middles, even flat ones tell the two sides apart. */
  #pairs() {
    const [own, other] = [this.own.points, this.example.points];
    const pairs = scheme().landmarks.flatMap(({ key }) =>
      own[key] && other[key] ? [[own[key], other[key]]] : [],
    );
    return pairs.length < 3 ? [] : [...pairs, [this.own.middle, this.example.middle]];
  }

  #follow() {
    const rows = this.#turn?.rows;
    if (rows) this.example.turn = this.#carried(this.own.turn, (axis) => rows.map((row) => dot(row, axis)));
  }

  /** No pane shows a mirror image, so left and right change places. @param {Point[]} axes @param {(axis: Point) => Point} map */
  #carried(axes, map) {
    const [right, down, depth] = axes.map(map);
    return [this.#turn?.is_mirrored ? right.map((x) => -x) : right, down, depth];
  }
}
