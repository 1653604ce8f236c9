// A canvas that fills its part of the stage, and can be zoomed and panned.

import { box, clamp, element, follow, isHeld, measured } from "./dom.js";

/** @import { Point } from "./types.js" */

export class Pane {
  canvas = element("canvas");
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  caption = element("span", { className: "caption" });
  element = box("pane", this.canvas, this.caption);
  /** The middle and the size of what is shown before any zooming, in the pane's own units. */
  field = { middle: [0, 0], size: [1, 1] };
  /** Those units, for the ruler. */
  unit = "";
  zoom = 1;
  /** The zoom that a reset goes back to. */
  #home = 1;
  pan = [0, 0];
  /** In CSS pixels. */
  size = [0, 0];
  /** While it is drawn for print, the picture's pixels to one of its own. @type {number | undefined} */
  printing;
  #asked = false;

  /** @param {string} name */
  constructor(name, zoom = 1) {
    this.zoom = this.#home = zoom;
    Object.assign(this.canvas, { role: "img", ariaLabel: name, oncontextmenu: () => false });
    new ResizeObserver(([{ contentRect }]) => {
      this.size = [contentRect.width, contentRect.height];
      [this.canvas.width, this.canvas.height] = this.size.map((length) =>
        Math.round(length * devicePixelRatio),
      );
      this.#paint();
    }).observe(this.element);
    this.canvas.onpointerdown = (event) => {
      if (event.button === 1 || event.shiftKey) this.startPanning(event);
      else this.press(event);
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      if (isHeld()) return;
      if (event.ctrlKey || event.metaKey || !this.scroll(event)) {
        this.zoomBy(Math.exp(-clamp(event.deltaY, -25, 25) / 150), this.under(event));
      }
    };
  }

  /** CSS pixels to a unit. */
  get scale() {
    return this.zoom * Math.min(this.size[0] / this.field.size[0], this.size[1] / this.field.size[1]);
  }

  /** @param {Point} point */
  toScreen(point) {
    const { scale, size, pan, field } = this;
    return [0, 1].map((k) => size[k] / 2 + (point[k] - field.middle[k] - pan[k]) * scale);
  }

  /** The point under a pointer. @param {MouseEvent} event */
  under({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { scale, size, pan, field } = this;
    return [clientX - left, clientY - top].map(
      (x, k) => (x - size[k] / 2) / scale + field.middle[k] + pan[k],
    );
  }

  /** @param {number} factor @param {Point} [about] The point that stays in place. */
  zoomBy(factor, about) {
    const zoom = clamp(this.zoom * factor, 0.25, 64);
    const share = 1 - this.zoom / zoom;
    if (about) this.pan = this.pan.map((x, k) => x + share * (about[k] - this.field.middle[k] - x));
    this.zoom = zoom;
    this.redraw();
  }

  fit() {
    [this.zoom, this.pan] = [this.#home, [0, 0]];
    this.redraw();
  }

  /** @param {PointerEvent} event */
  startPanning(event) {
    event.preventDefault();
    follow(event, (_, right, down) => {
      this.pan = [this.pan[0] - right / this.scale, this.pan[1] - down / this.scale];
      this.redraw();
    });
  }

  /** Paints in the next frame, however often this is called until then. */
  redraw() {
    if (this.#asked) return;
    this.#asked = true;
    requestAnimationFrame(() => {
      this.#asked = false;
      this.#paint();
    });
  }

  #paint() {
    if (!this.canvas.width || !this.canvas.height) return;
    this.context.reset();
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.#draw();
  }

  #draw() {
    Object.assign(this.context, { lineCap: "round", lineJoin: "round", font: "12px system-ui, sans-serif" });
    if (this.paint()) this.#ruler();
  }

  /** Draws the same view on white paper. @param {CanvasRenderingContext2D} context @param {number[]} size @param {number} fineness */
  print(context, size, fineness) {
    const own = { context: this.context, size: this.size, printing: undefined };
    Object.assign(this, { context, size, printing: fineness });
    try {
      this.#draw();
    } finally {
      Object.assign(this, own);
    }
  }

  #ruler() {
    const power = 10 ** Math.floor(Math.log10(110 / this.scale));
    const length = power * ([5, 2].find((times) => times * power * this.scale <= 110) ?? 1);
    const [right, y] = [this.size[0] - 14, this.size[1] - 12];
    const left = right - length * this.scale;
    Object.assign(this.context, {
      fillStyle: this.printing ? "#000" : "#e3e8ef",
      textAlign: "right",
      shadowColor: "#000",
      shadowBlur: this.printing ? 0 : 3,
    });
    this.context.fillRect(left, y, right - left, 2);
    this.context.fillText(measured(length, this.unit), right, y - 5);
  }

  /** Draws lines through each list of points. @param {Point[][]} paths @param {string} colour */
  stroke(paths, colour, { width = 1.6, dashes = /** @type {number[]} */ ([]) } = {}) {
    const { context } = this;
    context.beginPath();
    for (const path of paths) {
      path
        .map((point) => this.toScreen(point))
        .forEach(([x, y], i) => context[i ? "lineTo" : "moveTo"](x, y));
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
    context.stroke();
  }

  /** @param {Point} point @param {string} colour */
  dot(point, colour, { radius = 3.5, square = false, label = "" } = {}) {
    const [{ context }, [x, y]] = [this, this.toScreen(point)];
    context.beginPath();
    context.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, square ? 0 : radius);
    Object.assign(context, { fillStyle: colour, strokeStyle: "#000", lineWidth: 2 }).setLineDash([]);
    context.stroke();
    context.fill();
    context.strokeText(label, x + radius + 4, y - radius);
    context.fillText(label, x + radius + 4, y - radius);
  }

  /** For subclasses: draws the contents, and says whether there are any. */
  paint() {
    return false;
  }

  /** For subclasses: a pointer went down. @param {PointerEvent} event */
  press(event) {
    this.startPanning(event);
  }

  /** For subclasses: takes a turn of the wheel, which otherwise zooms.
   * @type {(event: WheelEvent) => boolean} */
  scroll = () => false;
}

/** The shortcuts that zoom panes. @param {Pane[]} panes @returns {import("./types.js").Shortcut[]} */
export function zoomKeys(panes) {
  return [
    { keys: ["+", "="], does: "Zoom in", act: () => panes.forEach((pane) => pane.zoomBy(1.25)) },
    { keys: ["-"], does: "Zoom out", act: () => panes.forEach((pane) => pane.zoomBy(0.8)) },
    { keys: ["0"], does: "Reset the view", act: () => panes.forEach((pane) => pane.fit()) },
  ];
}
