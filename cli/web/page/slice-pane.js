// A pane that shows one slice of an image, in the slice's own coordinates.

import { contrast } from "./contrast.js";
import { brief, element, follow } from "./dom.js";
import { readout } from "./frame.js";
import { Pane } from "./pane.js";
import { toWorld } from "./vectors.js";

/** @import { Point, Slice } from "./types.js" */

export class SlicePane extends Pane {
  /** @type {Slice | undefined} */
  slice;
  /** Draws on top of the slice. @type {(slice: Slice) => void} */
  overlay = () => {};
  /** The main button went down. @type {(point: Point, event: PointerEvent, slice: Slice) => void} */
  onPress = () => {};
  /** The wheel asks for another slice. @type {((steps: number) => void) | undefined} */
  onScroll;
  #picture = element("canvas", { width: 1, height: 1 });
  #image = new ImageData(1, 1);
  #stale = true;
  #turned = 0;
  #sides = ["left", "right", "top", "bottom"].map((side) => element("span", { className: `side ${side}` }));
  #empty = element("span", { className: "empty" });

  /** @param {string} name */
  constructor(name, zoom = 1) {
    super(name, zoom);
    this.element.append(...this.#sides, this.#empty);
    this.canvas.onpointermove = (event) => readout(this.#describe(this.under(event)));
    this.canvas.onpointerleave = () => readout("");
    contrast.addEventListener("change", () => this.#restain());
  }

  /** @param {Slice | string} slice A slice, or why there is none. */
  show(slice) {
    if (slice === this.slice) return this.redraw();
    this.slice = typeof slice === "string" ? undefined : slice;
    this.#empty.textContent = typeof slice === "string" ? slice : "";
    this.#sides.forEach((label, k) => (label.textContent = this.slice?.sides?.[k] ?? ""));
    if (this.slice) {
      const { first, pixel, size, unit } = this.slice;
      this.unit = unit;
      this.field = {
        middle: first.map((x, k) => x + (pixel * (size[k] - 1)) / 2),
        size: size.map((count) => count * pixel),
      };
    }
    this.#restain();
  }

  #restain() {
    this.#stale = true;
    this.redraw();
  }

  /** @param {Slice} slice */
  #stain({ greys, size: [columns, rows], equalised }) {
    const [black, gain] = equalised ? [0, 255] : [contrast.level - contrast.width / 2, 255 / contrast.width];
    if (this.#image.width !== columns || this.#image.height !== rows) {
      this.#image = new ImageData(columns, rows);
      Object.assign(this.#picture, { width: columns, height: rows });
    }
    const pixels = new Uint32Array(this.#image.data.buffer);
    // A grey that is not a number lies outside the image, and comes out black.
    for (let i = 0; i < greys.length; i++) {
      pixels[i] = 0xff000000 | (0x010101 * (Math.max(0, Math.min(255, (greys[i] - black) * gain)) | 0));
    }
    this.#picture.getContext("2d", { alpha: false })?.putImageData(this.#image, 0, 0);
    this.#stale = false;
  }

  paint() {
    const { slice, scale } = this;
    if (!slice) return false;
    if (this.#stale) this.#stain(slice);
    const [x, y] = this.toScreen(slice.first.map((x) => x - slice.pixel / 2));
    this.context.drawImage(this.#picture, x, y, this.field.size[0] * scale, this.field.size[1] * scale);
    this.overlay(slice);
    return true;
  }

  /** Draws a cut: x and y of both ends of each segment. @param {Float32Array | undefined} cut @param {string} colour */
  strokeCut(cut, colour, style = {}) {
    const segments = [];
    for (let i = 0; cut && i < cut.length; i += 4)
      segments.push([
        [cut[i], cut[i + 1]],
        [cut[i + 2], cut[i + 3]],
      ]);
    this.stroke(segments, colour, style);
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button === 2) follow(event, (_, right, down) => contrast.drag(right, down));
    else if (this.slice) this.onPress(this.under(event), event, this.slice);
  }

  /** @param {WheelEvent} event */
  scroll = ({ deltaY }) => {
    // A notch of a wheel is one slice, and a touch pad's small moves add up to one.
    this.#turned += deltaY;
    if (Math.abs(this.#turned) >= 30) {
      this.onScroll?.(Math.sign(this.#turned));
      this.#turned = 0;
    }
    return Boolean(this.onScroll);
  };

  /** @param {Point} point */
  #describe(point) {
    if (!this.slice) return "";
    const { first, pixel, size, greys, unit, equalised, dimension, mirrored } = this.slice;
    const [column, row] = point.map((x, k) => Math.round((x - first[k]) / pixel));
    const grey = column >= 0 && column < size[0] && !equalised ? greys[row * size[0] + column] : NaN;
    const decimals = Math.max(0, 1 - Math.floor(Math.log10(pixel)));
    const [x, ...rest] = toWorld(this.slice, point);
    const place = [mirrored ? -x : x, ...rest]
      .slice(0, dimension)
      .map((x, k) => `${"xyz"[k]} ${x.toFixed(decimals)}`);
    return `${place.join(", ")} ${unit}${Number.isFinite(grey) ? ` · value ${brief(grey)}` : ""}`;
  }
}
