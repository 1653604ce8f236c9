// Window and level, and their controls. Every view of a case shares them.

import { box, button, element, field, section } from "./dom.js";

/** @import { Volume } from "./types.js" */

/** In Hounsfield units. */
const CT_WINDOWS = [
  { name: "Soft tissue", level: 40, width: 400 },
  { name: "Bone", level: 400, width: 1800 },
  { name: "Lung", level: -600, width: 1500 },
];

class Contrast extends EventTarget {
  level = 0.5;
  width = 1;
  /** The case's own, which Auto goes back to. */
  #usual = [0, 1];
  /** Whether the user has set the window, which then holds for the next case too. */
  #chosen = false;

  /** @param {Volume} volume */
  suit({ window }) {
    // A window that shows nothing of the next case's greys would look like a missing image.
    const overlaps =
      Math.abs(this.level - (window[0] + window[1]) / 2) < (this.width + window[1] - window[0]) / 2;
    this.#usual = window;
    if (!this.#chosen || !overlaps) this.auto();
  }

  /** Whether the darkest greys are about as dark as air in CT. */
  get isLikeCt() {
    return this.#usual[0] < -700;
  }

  auto() {
    const [black, white] = this.#usual;
    this.set((black + white) / 2, white - black);
    this.#chosen = false;
  }

  /** @param {number} level @param {number} width */
  set(level, width) {
    if (Number.isFinite(level + width) && width > 0)
      [this.level, this.width, this.#chosen] = [level, width, true];
    this.dispatchEvent(new Event("change"));
  }

  /** As on a workstation: right widens, and down darkens. @param {number} right @param {number} down */
  drag(right, down) {
    this.set(this.level + (down * this.width) / 250, this.width * Math.exp(right / 250));
  }
}

export const contrast = new Contrast();

/** @param {Node[]} more Further controls of the picture. */
export function contrastSection(...more) {
  const onchange = () => contrast.set(level.valueAsNumber, width.valueAsNumber);
  const [level, width] = [0, 1].map(() => element("input", { type: "number", step: "any", onchange }));
  contrast.addEventListener("change", () => {
    level.value = `${Number(contrast.level.toPrecision(4))}`;
    width.value = `${Number(contrast.width.toPrecision(4))}`;
  });
  const auto = button("Auto", () => contrast.auto(), { title: "The window that suits this image (W)" });
  const presets = box(
    "row",
    ...CT_WINDOWS.map(({ name, level, width }) => button(name, () => contrast.set(level, width))),
  );
  contrast.addEventListener("change", () => (presets.hidden = !contrast.isLikeCt));
  presets.hidden = true;
  Object.assign(width, { ariaLabel: "Window width" });
  Object.assign(level, { ariaLabel: "Window level" });
  return section("Image", box("row tight", field("W", width), field("L", level), auto), presets, ...more);
}

/** @type {import("./types.js").Shortcut} */
export const contrastKey = { keys: ["w"], does: "Reset window and level", act: () => contrast.auto() };
