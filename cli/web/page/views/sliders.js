// A slider for each mode, and the animation of one.

import { aside, box, button, clamp, element } from "../dom.js";

/** @import { Shortcut } from "../types.js" */

/** In standard deviations. */
const REACH = 3;
const AT_FIRST = 6;
const PERIOD_MS = 3000;

/** @param {number} weight */
const signed = (weight) =>
  `${weight <= -0.05 ? "−" : weight >= 0.05 ? "+" : ""}${Math.abs(weight).toFixed(1)}`;

export class Sliders {
  element = box("");
  /** Those left out are zero. @type {number[]} */
  weights = [];
  /** @type {{slider: HTMLInputElement, value: HTMLElement, play: HTMLElement}[]} */
  #rows = [];
  /** The mode that the keys act on. */
  #current = 0;
  /** @type {{mode: number, began: number} | undefined} */
  #playing;
  #changed;

  /** @param {() => Promise<void>} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {number[]} shares Each mode's share of the variance. */
  start(shares) {
    [this.#rows, this.#current] = [[], 0];
    const more = button("More modes", () => grow());
    const grow = () => {
      const [from, to] = [this.#rows.length, Math.max(AT_FIRST, 2 * this.#rows.length)];
      shares.slice(from, to).forEach((share, k) => list.append(this.#row(from + k, share)));
      more.hidden = to >= shares.length;
      this.#show();
    };
    const list = box("", shares.length ? "" : aside("The shapes are all alike, so there are no modes."));
    this.element.replaceChildren(
      list,
      box(
        "row",
        button("Mean shape", () => this.set([])),
        more,
      ),
    );
    this.put([]);
    grow();
  }

  /** @param {number} mode @param {number} share */
  #row(mode, share) {
    const name = `Mode ${mode + 1}`;
    const slider = element("input", {
      type: "range",
      min: `${-REACH}`,
      max: `${REACH}`,
      step: "0.05",
      ariaLabel: name,
    });
    slider.oninput = () => this.#move(mode, slider.valueAsNumber);
    slider.ondblclick = () => this.#move(mode, 0);
    const play = button("▶", () => this.#toggle(mode), { ariaLabel: `Animate mode ${mode + 1}` });
    const value = element("span");
    this.#rows.push({ slider, value, play });
    const percent = element(
      "span",
      { className: "faint", title: "Its share of the variance" },
      `${(100 * share).toFixed(1)}%`,
    );
    return box("mode", play, element("span", {}, `${mode + 1}`), percent, slider, value);
  }

  /** Shows weights that came from elsewhere. @param {number[]} weights */
  put(weights) {
    [this.weights, this.#playing] = [weights, undefined];
    this.#show();
  }

  /** @param {number[]} weights */
  set(weights) {
    this.put(weights);
    return this.#changed();
  }

  /** @param {number} mode @param {number} weight */
  #with(mode, weight) {
    return Array.from({ length: Math.max(mode + 1, this.weights.length) }, (_, k) =>
      k === mode ? weight : (this.weights[k] ?? 0),
    );
  }

  /** @param {number} mode @param {number} weight */
  #move(mode, weight) {
    this.#current = mode;
    return this.set(this.#with(mode, clamp(weight, -REACH, REACH)));
  }

  /** @param {number} mode */
  async #toggle(mode) {
    if (this.#playing?.mode === mode || !this.#rows.length) return this.put(this.weights);
    const playing = { mode, began: performance.now() };
    const phase = Math.asin(clamp((this.weights[mode] ?? 0) / REACH, -1, 1));
    [this.#playing, this.#current] = [playing, mode];
    try {
      while (this.#playing === playing && this.element.isConnected) {
        const angle = phase + (2 * Math.PI * (performance.now() - playing.began)) / PERIOD_MS;
        this.weights = this.#with(mode, REACH * Math.sin(angle));
        this.#show();
        await Promise.all([this.#changed(), new Promise(requestAnimationFrame)]);
      }
    } finally {
      if (this.#playing === playing) this.put(this.weights);
    }
  }

  #show() {
    this.#rows.forEach(({ slider, value, play }, mode) => {
      const [weight, plays] = [this.weights[mode] ?? 0, this.#playing?.mode === mode];
      [slider.valueAsNumber, value.textContent] = [weight, signed(weight)];
      Object.assign(play, { textContent: plays ? "■" : "▶", ariaPressed: `${plays}` });
    });
  }

  /** The shape on show, in words. */
  summary() {
    const moved = this.weights.flatMap((weight, mode) =>
      weight ? [`mode ${mode + 1} at ${signed(weight)} sd`] : [],
    );
    return moved.length > 2
      ? `${moved.length} modes moved`
      : moved.join(", ").replace("m", "M") || "The mean shape";
  }

  /** @returns {Shortcut[]} */
  get keys() {
    /** @param {string} key */
    const pick = (key) => {
      this.#current = clamp(this.#current + (key === "ArrowUp" ? -1 : 1), 0, this.#rows.length - 1);
      return this.#rows.length && this.set([...Array(this.#current).fill(0), REACH]);
    };
    /** @param {string} key */
    const nudge = (key) =>
      this.#move(this.#current, (this.weights[this.#current] ?? 0) + (key === "ArrowLeft" ? -0.5 : 0.5));
    return [
      { keys: ["ArrowUp", "ArrowDown"], does: "Previous or next mode, at +3 sd", act: pick },
      { keys: ["ArrowLeft", "ArrowRight"], does: "Move along the mode", act: nudge },
      { keys: [" "], does: "Animate the mode", act: () => this.#toggle(this.#current) },
      { keys: ["m"], does: "The mean shape", act: () => this.set([]) },
    ];
  }
}
