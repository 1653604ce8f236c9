// A pane that shows shapes: flat in 2D, and shaded and rotatable in 3D.

import { FAINT, channels } from "./colours.js";
import { element, follow } from "./dom.js";
import { Pane } from "./pane.js";
import { Raster, STRIDE } from "./raster.js";
import { add, dot, least, pointAt } from "./vectors.js";

/** @import { Point } from "./types.js" */

/**
 * @typedef {object} Layer
 * @property {"surface" | "mesh" | "lines" | "points"} style For lines, the points are the ends of one after another.
 * @property {Float32Array} points
 * @property {Float32Array} [cells]
 * @property {Float32Array} [normals]
 * @property {string} colour
 * @property {Uint8Array} [colours] One for each point, in place of the colour.
 * @property {number} [opacity]
 * @property {number} [radius] Of points, in pixels.
 */

/** The screen's right, down and depth in the world, from the front with the head up. */
const FRONT = [
  [1, 0, 0],
  [0, 0, -1],
  [0, 1, 0],
];
const FLAT = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];
const LIGHT = [-0.18, -0.26, -0.948];
const BACKGROUND = channels("#0e1116");
/** While the picture moves it has at most this many pixels, which a slow laptop fills in a few milliseconds. */
const MOVING_PIXELS = 1e6;

export class ShapePane extends Pane {
  /** Drawn in this order, so the see-through ones come last. @type {Layer[]} */
  layers = [];
  /** A vertex of this layer was clicked. @type {{layer: Layer, pick: (vertex: number) => void} | undefined} */
  picker;
  /** The names of the world's axes. */
  axisNames = ["x", "y", "z"];
  #dimension = 3;
  #centre = [0, 0, 0];
  #radius = 1;
  #turn = FRONT;
  #picture = element("canvas");
  #raster = new Raster(1, 1);
  #settling = 0;

  /** @param {string} name */
  constructor(name) {
    super(name);
    this.element.classList.add("shape");
  }

  /** Fits the view to these points. @param {Float32Array} points @param {number} dimension */
  frame(points, dimension, margin = 1.25) {
    const all = Array.from({ length: points.length / 3 }, (_, i) => pointAt(points, i));
    /** @param {(...values: number[]) => number} extreme */
    const corner = (extreme) => all.reduce((a, b) => a.map((x, k) => extreme(x, b[k])));
    this.#centre = add(corner(Math.min), corner(Math.max)).map((x) => x / 2);
    this.#radius = all.reduce(
      (most, point) => Math.max(most, Math.hypot(...add(point, this.#centre, -1))),
      0,
    );
    this.field = { middle: [0, 0], size: [0, 1].map(() => 2 * margin * this.#radius) };
    if (dimension !== this.#dimension) this.#turn = dimension === 2 ? FLAT : FRONT;
    this.#dimension = dimension;
  }

  /** @param {Layer[]} layers */
  show(layers) {
    this.layers = layers;
    this.redraw();
  }

  fit() {
    if (this.#dimension === 3) this.#turn = FRONT;
    super.fit();
  }

  /** Turns the shape about the screen's axes, by radians. @param {number} right @param {number} down */
  rotate(right, down) {
    if (this.#dimension === 2) return;
    const turn = [...this.#turn];
    [right, down].forEach((angle, k) => {
      const [along, depth] = [turn[k], turn[2]].map((axis) => axis.map((x) => x * Math.cos(angle)));
      [turn[k], turn[2]] = [add(along, turn[2], -Math.sin(angle)), add(depth, turn[k], Math.sin(angle))];
    });
    this.#turn = turn;
    this.redraw();
  }

  /** @param {Point} point */
  #project(point) {
    return this.#turn.map((axis) => dot(axis, add(point, this.#centre, -1)));
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (this.#dimension === 2) return this.startPanning(event);
    follow(
      event,
      (_, right, down) => this.rotate(right / 150, down / 150),
      (dragged) => dragged || this.#pick(event),
    );
  }

  /** @param {PointerEvent} event */
  #pick(event) {
    if (!this.picker) return;
    const [{ points }, [x, y]] = [this.picker.layer, this.under(event)];
    const costs = Array.from({ length: points.length / 3 }, (_, i) => {
      const [right, down, depth] = this.#project(pointAt(points, i));
      const gap = Math.hypot(right - x, down - y);
      return gap < 0.2 * this.#radius ? gap + 0.3 * depth : Infinity;
    });
    const vertex = least(costs);
    if (vertex >= 0) this.picker.pick(vertex);
  }

  paint() {
    clearTimeout(this.#settling);
    if (!this.layers.length) return false;
    if (this.#dimension === 2) {
      this.layers.forEach((layer) => this.#drawFlat(layer));
      return true;
    }
    const pixels = this.size[0] * this.size[1];
    this.#drawSolid(Math.min(devicePixelRatio, Math.sqrt(MOVING_PIXELS / pixels)));
    // Once it is still, a finer picture smooths its edges. The ruler's corner is left as it is.
    this.#settling = setTimeout(() => this.#drawSolid(2, 34), 200);
    return true;
  }

  /** @param {Layer} layer */
  #drawFlat({ style, points, cells, colour, colours, opacity = 1, radius = 3 }) {
    /** @param {number} vertex */
    const place = (vertex) => this.#project(pointAt(points, vertex));
    /** @param {number} vertex */
    const tint = (vertex) =>
      colours ? `rgb(${colours.subarray(3 * vertex, 3 * vertex + 3).join(" ")})` : colour;
    const ends = style === "lines" || !cells ? Array.from({ length: points.length / 3 }, (_, i) => i) : cells;
    this.context.globalAlpha = Math.max(0.8, opacity);
    for (let i = 0; style === "points" && i < points.length / 3; i++) this.dot(place(i), tint(i), { radius });
    for (let i = 0; style !== "points" && i < ends.length; i += 2) {
      this.stroke([[place(ends[i]), place(ends[i + 1])]], tint(ends[i]), {
        width: style === "surface" ? 3 : 1.2,
      });
    }
    this.context.globalAlpha = 1;
  }

  /** @param {number} fineness Pixels to a CSS pixel. @param {number} [spared] CSS pixels at the bottom. */
  #drawSolid(fineness, spared = 0) {
    const [width, height] = this.size.map((length) => Math.ceil(length * fineness));
    if (!width || !height) return;
    if (this.#raster.width !== width || this.#raster.height !== height) {
      this.#raster = new Raster(width, height);
      Object.assign(this.#picture, { width, height });
    }
    const raster = this.#raster;
    raster.clear(BACKGROUND);
    for (const layer of this.layers) {
      const { style, cells = new Float32Array(), opacity = 1, radius = 3 } = layer;
      const vertices = this.#vertices(layer, fineness);
      if (style === "surface") raster.triangles(vertices, cells, opacity);
      if (style === "points") raster.balls(vertices, radius * fineness);
      if (style === "mesh") raster.lines(vertices, edges(cells), Math.min(0.99, opacity * fineness));
      if (style === "lines")
        raster.lines(
          vertices,
          Array.from({ length: layer.points.length / 3 }, (_, i) => i),
          opacity,
        );
    }
    this.#picture.getContext("2d")?.putImageData(raster.image, 0, 0);
    const { context, size } = this;
    context.save();
    context.shadowBlur = 0;
    context.beginPath();
    context.rect(0, 0, size[0], size[1] - spared);
    context.clip();
    context.drawImage(this.#picture, 0, 0, size[0], size[1]);
    this.#drawAxes();
    context.restore();
  }

  /** @param {Layer} layer @param {number} fineness */
  #vertices({ style, points, normals, colour, colours }, fineness) {
    const vertices = new Float32Array((points.length / 3) * STRIDE);
    const [turn, plain, scale] = [this.#turn, channels(colour), this.scale * fineness];
    const shift = [...this.toScreen([0, 0]), 0].map(
      (x, k) => x * fineness - scale * dot(turn[k], this.#centre),
    );
    const [lx, ly, lz] = [0, 1, 2].map((k) =>
      dot(
        LIGHT,
        turn.map((axis) => axis[k]),
      ),
    );
    for (let i = 0, at = 0; i < points.length; i += 3, at += STRIDE) {
      for (let k = 0; k < 3; k++) {
        vertices[at + k] =
          shift[k] +
          scale * (turn[k][0] * points[i] + turn[k][1] * points[i + 1] + turn[k][2] * points[i + 2]);
      }
      let light = 1;
      if (style === "points") light = Math.min(1, 0.8 - (0.35 * vertices[at + 2]) / (scale * this.#radius));
      if (style === "surface" && normals) {
        light = 0.28 + 0.71 * Math.max(0, lx * normals[i] + ly * normals[i + 1] + lz * normals[i + 2]);
      }
      for (let k = 0; k < 3; k++)
        vertices[at + 3 + k] = Math.max(0.2, light) * (colours ? colours[i + k] : plain[k]);
    }
    return vertices;
  }

  #drawAxes() {
    const { context } = this;
    const [x, y] = [48, this.size[1] - 80];
    Object.assign(context, { strokeStyle: FAINT, fillStyle: "#f0e6c0", lineWidth: 1.2, textAlign: "center" });
    this.axisNames.forEach((name, k) => {
      const [right, down] = [this.#turn[0][k], this.#turn[1][k]];
      if (Math.hypot(right, down) < 0.25) return;
      context.stroke(new Path2D(`M${x} ${y}l${24 * right} ${24 * down}`));
      context.fillText(name, x + 34 * right, y + 34 * down + 4);
    });
  }
}

/** Each edge of a closed mesh once. @param {Float32Array} cells */
function edges(cells) {
  /** @type {number[]} */
  const ends = [];
  cells.forEach((from, at) => {
    const to = cells[at % 3 === 2 ? at - 2 : at + 1];
    if (from < to) ends.push(from, to);
  });
  return ends;
}
