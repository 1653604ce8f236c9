// One specimen's surface, with its landmarks.

import { remembering } from "../api.js";
import { standing } from "../app.js";
import { CHOSEN, FAINT, MARK, RESULT, SURFACE, TRUTH } from "../colours.js";
import { busy } from "../frame.js";
import { PartLegend } from "../legend.js";
import { ShapePane, layerOf } from "../shape-pane.js";
import { distance, least } from "../vectors.js";
import { work } from "../work.js";
import { chosenLandmark, scheme } from "./landmark-list.js";

/** @import { Mesh, Point } from "../types.js" */

/** In pixels, from a landmark that a press takes hold of. */
const REACH = 9;

export class SpecimenPane extends ShapePane {
  /** The specimen whose surface is on show. */
  id = "";
  /** The mean of its points. */
  middle = [0, 0, 0];
  /** A landmark that is being dragged. @type {{key: string, point: Point} | undefined} */
  held;
  /** @type {Mesh | undefined} */
  #mesh;
  #surface = remembering("surface");
  #legend = new PartLegend(this, () => this.#showMesh());

  /** @returns {{part: "specimen", case: string}} */
  get target() {
    return { part: "specimen", case: this.id };
  }

  /** The user's points, and for the other landmarks the transferred ones. @returns {Record<string, Point>} */
  get points() {
    return { ...work.file(this.target)?.transferred?.points, ...work.value(this.target)?.points };
  }

  /** @param {string} id */
  async open(id) {
    const reading = busy(`Reading ${id}`, this.#surface({ case: id }, standing.stamps.data));
    const [mesh] = await Promise.all([reading, work.load({ part: "specimen", case: id })]);
    [this.id, this.unit] = [id, mesh.unit];
    if (mesh === this.#mesh) return;
    this.caption.textContent = id;
    this.#mesh = mesh;
    this.middle = [0, 0, 0];
    mesh.points.forEach((x, at) => (this.middle[at % 3] += (3 * x) / mesh.points.length));
    this.frame(mesh.points, 3, { margin: 1.05 });
    this.#showMesh();
  }

  #showMesh() {
    if (!this.#mesh) return;
    this.picked = { ...layerOf(this.#mesh, SURFACE), ...this.#legend.paint(this.#mesh) };
    this.#legend.show(this.#mesh);
    this.show([this.picked]);
  }

  /** @param {string} key */
  colourOf(key) {
    const { points = {}, role } = work.value(this.target) ?? {};
    return !(key in points) ? RESULT : role === "draft" ? MARK : TRUTH;
  }

  /** The key of the visible landmark under a pointer. @param {MouseEvent} event */
  landmarkAt(event) {
    const [{ points }, { landmarks }, place] = [this, scheme(), this.under(event)];
    const gaps = landmarks.map(({ key }) =>
      points[key] && this.isVisible(points[key]) ? distance(place, this.project(points[key])) : Infinity,
    );
    return landmarks[least(gaps, REACH / this.scale)]?.key;
  }

  /** Turns the surface, if it hides a landmark. @param {string} key */
  reveal(key) {
    const point = this.points[key];
    if (point && !this.isVisible(point)) this.face(point);
  }

  overlay = () => {
    const [{ landmarks, pairs }, own, { held }] = [scheme(), chosenLandmark(), this];
    const points = { ...this.points, ...(held && { [held.key]: held.point }) };
    const pair =
      pairs.find((keys) => keys.includes(own?.key ?? "") && keys.every((key) => points[key])) ?? [];
    this.stroke([pair.map((key) => this.project(points[key]))], CHOSEN, { width: 1, dashes: [4, 4] });
    landmarks.forEach(({ key, name }, at) => {
      if (!points[key]) return;
      const [isChosen, isVisible] = [key === own?.key, this.isVisible(points[key])];
      this.context.globalAlpha = isVisible ? 1 : 0.45;
      this.dot(this.project(points[key]), isChosen ? CHOSEN : isVisible ? this.colourOf(key) : FAINT, {
        radius: isVisible ? 4.5 : 2,
        label: isChosen && name !== `L${at + 1}` ? `${at + 1} ${name}` : isVisible ? `${at + 1}` : "",
      });
    });
    this.context.globalAlpha = 1;
  };
}
