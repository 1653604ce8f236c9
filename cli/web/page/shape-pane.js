// A pane that shows shapes: flat in 2D, and shaded and rotatable in 3D.

import { FAINT, channels } from "./colours.js";
import { clamp, element, follow } from "./dom.js";
import { Pane } from "./pane.js";
import { Raster, STRIDE } from "./raster.js";
import { add, cross, dot, nearestPoint, pointAt, unit } from "./vectors.js";

/** @import { Mesh, Point, Shortcut } from "./types.js" */

/**
 * @typedef {object} Layer
 * @property {"surface" | "mesh" | "lines" | "points"} style For lines, the points are the ends of one after another.
 * @property {Float32Array} points
 * @property {Uint32Array} [cells]
 * @property {Float32Array} [normals]
 * @property {string} colour
 * @property {Uint8Array} [colours] One for each point, in place of the colour.
 * @property {boolean} [isOpen] Whether both its sides can be seen.
 * @property {number} [opacity]
 * @property {number} [radius] Of points, in pixels.
 */

/** The screen's right, down and depth in the world, from the front with the head up. */
const FRONT = [
  [1, 0, 0],
  [0, 0, -1],
  [0, 1, 0],
];
/** The same for a 2D shape. @param {boolean} isYUp */
const flat = (isYUp) => [
  [1, 0, 0],
  [0, isYUp ? -1 : 1, 0],
  [0, 0, 1],
];
const LIGHT = [-0.18, -0.26, -0.948];
const BACKGROUND = channels("#0e1116");
/** While the picture moves it has at most this many pixels, which a slow laptop fills in a few milliseconds. */
const MOVING_PIXELS = 1e6;
/** Once it has been still for so long, a finer picture smooths its edges. */
const [STILL_MS, STILL_FINENESS] = [200, 2];
/** A point shows if it lies no deeper under the surface than this share of the shape's radius. */
const SKIN = 0.02;
/** In pixels, from a bare point that a click takes. */
const CLICK_REACH = 10;
const NO_CELLS = new Uint32Array();

/** A shape as a surface, or if it has no cells as points. @param {Mesh} mesh @param {string} colour @returns {Layer} */
export function layerOf({ points, normals, cells, is_open }, colour) {
  const radius = clamp(110 / Math.sqrt(points.length), 1.3, 5);
  return {
    style: cells.length ? "surface" : "points",
    points,
    normals,
    cells,
    colour,
    radius,
    isOpen: is_open,
  };
}

/** The shortcuts that turn a shape. @param {ShapePane} pane @returns {Shortcut[]} */
export function turnKeys(pane) {
  return [
    { keys: ["a", "d"], does: "Turn left or right", act: (key) => pane.rotate(key === "a" ? -0.2 : 0.2, 0) },
    { keys: ["w", "s"], does: "Turn up or down", act: (key) => pane.rotate(0, key === "w" ? -0.2 : 0.2) },
  ];
}

/** The gestures that move a shape. @param {number} dimension */
export const shapeMouse = (dimension) => [
  ["Drag", dimension === 2 ? "Pan" : "Turn"],
  ["Wheel", "Zoom"],
  ["Shift + drag", "Pan"],
];

export class ShapePane extends Pane {
  /** Drawn in this order, so the see-through ones come last. @type {Layer[]} */
  layers = [];
  /** The layer on which `surfaceAt` finds points. @type {Layer | undefined} */
  picked;
  /** A button went down. Says whether it has taken the press, which otherwise turns the shape.
   * @type {(event: PointerEvent) => boolean} */
  onPress = () => false;
  /** @type {(event: PointerEvent) => unknown} */
  onClick = () => {};
  /** The shape has been turned, other than by setting `turn`. */
  onTurn = () => {};
  /** Draws on top of a 3D picture. */
  overlay = () => {};
  /** The names of the world's axes. */
  axisNames = ["x", "y", "z"];
  #dimension = 3;
  #centre = [0, 0, 0];
  #radius = 1;
  #turn = FRONT;
  #picture = element("canvas");
  #raster = new Raster(1, 1);
  /** What the picture shows. It is drawn again only if that changes, so an overlay costs little. */
  #drawn = { layers: this.layers, view: "", fineness: 1 };
  #settling = 0;

  /** @param {string} name */
  constructor(name) {
    super(name);
    this.element.classList.add("shape");
  }

  /** Fits the view to these points. @param {Float32Array} points @param {number} dimension */
  frame(points, dimension, { margin = 1.25, isYUp = false } = {}) {
    const [low, high] = [Infinity, -Infinity].map((far) => [far, far, far]);
    points.forEach((x, at) => {
      low[at % 3] = Math.min(low[at % 3], x);
      high[at % 3] = Math.max(high[at % 3], x);
    });
    const [x, y, z] = (this.#centre = add(low, high).map((sum) => sum / 2));
    this.#radius = 0;
    for (let at = 0; at < points.length; at += 3) {
      this.#radius = Math.max(
        this.#radius,
        Math.hypot(points[at] - x, points[at + 1] - y, points[at + 2] - z),
      );
    }
    this.field = { middle: [0, 0], size: [0, 1].map(() => 2 * margin * this.#radius) };
    if (dimension === 2) this.#turn = flat(isYUp);
    this.#dimension = dimension;
  }

  /** @param {Layer[]} layers */
  show(layers) {
    this.layers = layers;
    this.redraw();
  }

  /** The screen's right, down and depth in the world. */
  get turn() {
    return this.#turn;
  }

  set turn(axes) {
    this.#turn = axes;
    this.redraw();
  }

  fit() {
    if (this.#dimension === 3) this.#turn = FRONT;
    super.fit();
    this.onTurn();
  }

  /** Turns the shape about the screen's axes, by radians. @param {number} right @param {number} down */
  rotate(right, down) {
    if (this.#dimension === 2) return;
    const turn = [...this.#turn];
    [right, down].forEach((angle, k) => {
      const [along, depth] = [turn[k], turn[2]].map((axis) => axis.map((x) => x * Math.cos(angle)));
      [turn[k], turn[2]] = [add(along, turn[2], -Math.sin(angle)), add(depth, turn[k], Math.sin(angle))];
    });
    this.turn = turn;
    this.onTurn();
  }

  /** Turns the picked layer to be seen from outside at a point of it. @param {Point} point */
  face(point) {
    const { points, normals, isOpen } = this.picked ?? {};
    if (!points || !normals) return;
    const [outwards, normal] = [add(point, this.#centre, -1), pointAt(normals, nearestPoint(points, point))];
    // An open surface may face either way, and a cloud has no normals.
    const way = Math.hypot(...normal) > 0.5 ? normal : outwards;
    const depth = unit(way).map((x) => (isOpen && dot(way, outwards) < 0 ? x : -x));
    const level = Math.abs(dot(this.#turn[1], depth)) < 0.9 ? this.#turn[1] : this.#turn[2];
    const right = unit(cross(level, depth));
    if (right.every(Number.isFinite)) this.turn = [right, cross(depth, right), depth];
    this.onTurn();
  }

  /** Across the pane, down it and into it. @param {Point} point */
  project(point) {
    return this.#turn.map((axis) => dot(axis, add(point, this.#centre, -1)));
  }

  /** Whether nothing opaque hides a point. @param {Point} point */
  isVisible(point) {
    this.#update();
    const [{ width, height, depths }, { fineness }, place] = [this.#raster, this.#drawn, this.project(point)];
    const [x, y] = this.toScreen(place).map((own) => Math.round(own * fineness));
    if (x < 0 || y < 0 || x >= width || y >= height) return false;
    return (place[2] - SKIN * this.#radius) * this.scale * fineness <= depths[y * width + x];
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (this.#dimension === 2) return this.startPanning(event);
    if (this.onPress(event)) return;
    follow(
      event,
      (_, right, down) => this.rotate(right / 150, down / 150),
      (dragged) => dragged || this.onClick(event),
    );
  }

  /** The nearest point of the picked layer under a pointer. @param {MouseEvent} event @returns {Point | undefined} */
  surfaceAt(event) {
    if (!this.picked) return undefined;
    const [{ points, cells = NO_CELLS, style }, [x, y]] = [this.picked, this.toScreen(this.under(event))];
    const v = this.#vertices(this.picked, 1);
    let [nearest, found] = [Infinity, /** @type {Point | undefined} */ (undefined)];
    for (let at = 0; style === "points" && at < v.length; at += STRIDE) {
      if (Math.hypot(v[at] - x, v[at + 1] - y) > CLICK_REACH || v[at + 2] >= nearest) continue;
      [nearest, found] = [v[at + 2], pointAt(points, at / STRIDE)];
    }
    // Twice the area of the triangle that two vertices make with the pointer.
    const area = (/** @type {number} */ a, /** @type {number} */ b) =>
      (v[a] - x) * (v[b + 1] - y) - (v[b] - x) * (v[a + 1] - y);
    for (let cell = 0; cell < cells.length; cell += 3) {
      const a = STRIDE * cells[cell],
        b = STRIDE * cells[cell + 1],
        c = STRIDE * cells[cell + 2];
      const whole = area(b, c) + area(c, a) + area(a, b);
      const r = area(b, c) / whole,
        s = area(c, a) / whole,
        t = area(a, b) / whole;
      const depth = r * v[a + 2] + s * v[b + 2] + t * v[c + 2];
      if (!(r >= 0 && s >= 0 && t >= 0 && depth < nearest)) continue;
      nearest = depth;
      found = [r, s, t].reduce(
        (sum, share, k) => add(sum, pointAt(points, cells[cell + k]), share),
        [0, 0, 0],
      );
    }
    return found;
  }

  paint() {
    if (!this.layers.length) return false;
    if (this.#dimension === 2) {
      this.layers.forEach((layer) => this.#drawFlat(layer));
      return true;
    }
    if (this.printing) this.#render(this.printing);
    else this.#update();
    const { width, height } = this.#picture;
    this.context.drawImage(this.#picture, 0, 0, width / this.#drawn.fineness, height / this.#drawn.fineness);
    this.overlay();
    if (!this.printing) this.#drawAxes();
    return true;
  }

  /** Draws the picture again, if it shows something else by now. */
  #update() {
    if (this.#drawn.layers === this.layers && this.#drawn.view === this.#view) return;
    this.#render(Math.min(devicePixelRatio, Math.sqrt(MOVING_PIXELS / (this.size[0] * this.size[1]))));
    this.#settle();
  }

  get #view() {
    return `${[this.#turn, this.#centre, this.scale, this.pan, this.size, this.printing]}`;
  }

  #settle() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#render(STILL_FINENESS);
      this.redraw();
    }, STILL_MS);
  }

  /** @param {Layer} layer */
  #drawFlat({ style, points, cells, colour, colours, opacity = 1, radius = 3 }) {
    /** @param {number} vertex */
    const place = (vertex) => this.project(pointAt(points, vertex));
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

  /** @param {number} fineness Pixels to a CSS pixel. */
  #render(fineness) {
    const [width, height] = this.size.map((length) => Math.ceil(length * fineness));
    if (!width || !height) return;
    if (this.#raster.width !== width || this.#raster.height !== height) {
      this.#raster = new Raster(width, height);
      Object.assign(this.#picture, { width, height });
    }
    const raster = this.#raster;
    raster.clear(this.printing ? [255, 255, 255] : BACKGROUND);
    for (const layer of this.layers) {
      const { style, cells = NO_CELLS, opacity = 1, radius = 3, isOpen = false } = layer;
      const vertices = this.#vertices(layer, fineness);
      if (style === "surface") raster.triangles(vertices, cells, opacity, isOpen);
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
    this.#drawn = { layers: this.layers, view: this.#view, fineness };
  }

  /** @param {Layer} layer @param {number} fineness */
  #vertices({ style, points, normals, colour, colours, isOpen }, fineness) {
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
        const facing = lx * normals[i] + ly * normals[i + 1] + lz * normals[i + 2];
        light = 0.28 + 0.71 * (isOpen ? Math.abs(facing) : Math.max(0, facing));
      }
      for (let k = 0; k < 3; k++)
        vertices[at + 3 + k] = Math.max(0.2, light) * (colours ? colours[i + k] : plain[k]);
    }
    return vertices;
  }

  #drawAxes() {
    const { context } = this;
    const [x, y] = [48, this.size[1] - 80];
    context.setLineDash([]);
    Object.assign(context, { strokeStyle: FAINT, fillStyle: "#f0e6c0", lineWidth: 1.2, textAlign: "center" });
    this.axisNames.forEach((name, k) => {
      const [right, down] = [this.#turn[0][k], this.#turn[1][k]];
      if (Math.hypot(right, down) < 0.25) return;
      context.stroke(new Path2D(`M${x} ${y}l${24 * right} ${24 * down}`));
      context.fillText(name, x + 34 * right, y + 34 * down + 4);
    });
  }
}

/** @type {WeakMap<Uint32Array, Uint32Array>} */
const knownEdges = new WeakMap();

/** The ends of each edge of a mesh, once. @param {Uint32Array} cells */
function edges(cells) {
  const known = knownEdges.get(cells);
  if (known) return known;
  const [count, pairs] = [cells.reduce((a, b) => Math.max(a, b), 0) + 1, new Set()];
  cells.forEach((from, at) => {
    const to = cells[at % 3 === 2 ? at - 2 : at + 1];
    pairs.add(Math.min(from, to) * count + Math.max(from, to));
  });
  const ends = Uint32Array.from([...pairs].flatMap((pair) => [Math.floor(pair / count), pair % count]));
  knownEdges.set(cells, ends);
  return ends;
}
