// Small SVG charts for the panel.

import { brief } from "./dom.js";

/** @import { Point } from "./types.js" */

const WIDTH = 292;
const [LEFT, RIGHT, TOP, BOTTOM] = [38, 8, 6, 30];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/** The least and the greatest of the values that are numbers, a little apart. @param {number[]} values */
export function span(values) {
  const finite = values.filter(Number.isFinite);
  if (!finite.length) return [0, 1];
  const [low, high] = [Math.min, Math.max].map((extreme) => finite.reduce((a, b) => extreme(a, b)));
  const margin = 0.06 * (high - low) || 1;
  return [low - margin, high + margin];
}

/** @param {number[]} range */
function ticks([low, high]) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 5].find((times) => (high - low) / (times * power) <= 6) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

export class Chart {
  #ranges = [
    [0, 1],
    [0, 1],
  ];

  /** @param {string} name @param {number} height */
  constructor(name, height) {
    this.height = height;
    this.element = svg("svg", {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${height}`,
      role: "img",
      "aria-label": name,
    });
  }

  /** Clears the chart, and draws its axes. @param {number[][]} ranges @param {string[]} labels */
  start(ranges, [across, up]) {
    this.#ranges = ranges;
    const [bottom, right] = [this.height - BOTTOM, WIDTH - RIGHT];
    this.element.replaceChildren(
      svg("text", { x: (LEFT + right) / 2, y: this.height - 3, "text-anchor": "middle" }, across),
      svg(
        "text",
        { transform: `translate(8 ${(TOP + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" },
        up,
      ),
    );
    for (const value of ticks(ranges[0])) {
      const [x] = this.#place([value, 0]);
      this.element.append(svg("path", { class: "grid", d: `M${x} ${TOP}V${bottom}` }));
      this.element.append(svg("text", { x, y: bottom + 12, "text-anchor": "middle" }, brief(value)));
    }
    for (const value of ticks(ranges[1])) {
      const [, y] = this.#place([0, value]);
      this.element.append(svg("path", { class: "grid", d: `M${LEFT} ${y}H${right}` }));
      this.element.append(svg("text", { x: LEFT - 4, y: y + 3, "text-anchor": "end" }, brief(value)));
    }
  }

  /** @param {Point} point */
  #place(point) {
    const [x, y] = this.#ranges.map(([low, high], k) => (point[k] - low) / (high - low));
    return [LEFT + x * (WIDTH - LEFT - RIGHT), TOP + (1 - y) * (this.height - TOP - BOTTOM)];
  }

  /** The value along the chart that is under a pointer. @param {MouseEvent} event */
  under({ clientX }) {
    const [{ left, width }, [low, high]] = [this.element.getBoundingClientRect(), this.#ranges[0]];
    return low + ((high - low) * (((clientX - left) * WIDTH) / width - LEFT)) / (WIDTH - LEFT - RIGHT);
  }

  /** @param {Point[]} points */
  #list(points) {
    return points
      .filter(([, y]) => Number.isFinite(y))
      .map((point) => this.#place(point))
      .join(" ");
  }

  /** @param {Point[]} points @param {string} stroke */
  line(points, stroke, dashes = "") {
    this.element.append(
      svg("polyline", {
        points: this.#list(points),
        fill: "none",
        stroke,
        "stroke-width": 1.6,
        "stroke-dasharray": dashes,
      }),
    );
  }

  /** A dashed line from the bottom to the top. @param {number} x @param {string} stroke */
  rule(x, stroke) {
    this.line(
      this.#ranges[1].map((y) => [x, y]),
      stroke,
      "3 3",
    );
  }

  /** @param {Point[]} lower @param {Point[]} upper @param {string} fill */
  band(lower, upper, fill) {
    this.element.append(
      svg("polygon", { points: this.#list([...lower, ...upper.toReversed()]), fill, opacity: 0.25 }),
    );
  }

  /** @param {Point} point @param {string} fill @param {string} [title] */
  dot(point, fill, title = "") {
    const made = svg("circle", { r: 4, fill }, svg("title", {}, title));
    this.move(made, point);
    this.element.append(made);
    return made;
  }

  /** @param {SVGElement} dot @param {Point} point */
  move(dot, point) {
    this.#place(point).forEach((value, k) => dot.setAttribute(["cx", "cy"][k], `${value}`));
  }
}
