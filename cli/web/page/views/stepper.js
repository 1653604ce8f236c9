// Runs a search, steps through its iterations, and compares a point's profile with the trained one.

import { call, coalesced } from "../api.js";
import { chosen, modelControls } from "../app.js";
import { Chart, span } from "../chart.js";
import { CHOSEN, MARK, RESULT, SURFACE } from "../colours.js";
import { aside, box, brief, button, clamp, element, field, section, select, swatch } from "../dom.js";
import { busy } from "../frame.js";
import { add, pointAt } from "../vectors.js";

/** @import { Match, Mesh, Point, Searched, Shortcut } from "../types.js" */

export class Stepper {
  /** The search and the step on show, as the server is asked for them. @type {{search: object, step: number} | undefined} */
  shown;
  /** The shape at that step. @type {Mesh | undefined} */
  mesh;
  unit = "";
  #case = "";
  #subject = "";
  /** @type {Searched & {request: object} | undefined} */
  #result;
  /** @type {number | undefined} */
  #vertex;
  /** How far the chosen point's profile reaches each way. */
  #reach = 0;
  #appearance = select(
    [
      ["profile", "profiles"],
      ["learned", "learned (slow to train)"],
    ],
    () => {},
  );
  #appearanceRow = field("Appearance", this.#appearance);
  #start = select(
    [
      ["usual", "as the model finds"],
      ["cursor", "at the last click"],
    ],
    () => {},
  );
  #slider = element("input", {
    type: "range",
    min: "0",
    ariaLabel: "Iteration",
    oninput: () => this.#update(),
  });
  #stepText = element("p", { id: "iteration" });
  #verdict = aside();
  #steps = box(
    "",
    box(
      "row tight",
      button("◀", () => this.#step(-1), { ariaLabel: "Previous iteration" }),
      this.#slider,
      button("▶", () => this.#step(1), { ariaLabel: "Next iteration" }),
    ),
    this.#stepText,
    this.#verdict,
  );
  #controls = box(
    "",
    modelControls(),
    this.#appearanceRow,
    field("Start", this.#start),
    box(
      "row",
      button("Search", () => this.#run(), { className: "primary" }),
    ),
  );
  #noModel = aside(
    "There is no model to search with. Landmark and export at least two cases, or open the studio with --model.",
  );
  #charts = [new Chart("The point's profile", 130), new Chart("The mismatch along the profile", 95)];
  #profile = box(
    "",
    box(
      "row faint",
      box("", swatch(SURFACE), "image"),
      box("", swatch(MARK), "trained ±sd"),
      box("", swatch(RESULT), "best match"),
    ),
    ...this.#charts.map((chart) => chart.element),
  );
  #advice = aside();
  sections = [
    section("Search", this.#controls, this.#noModel, this.#steps),
    section("A point's profile", this.#advice, this.#profile),
  ];
  #cursor;
  #changed;

  /** @param {() => Point | undefined} cursor @param {() => Promise<void>} changed */
  constructor(cursor, changed) {
    this.#cursor = cursor;
    this.#changed = changed;
  }

  /** Drops a search of another case or model. @param {string} id */
  follow(id) {
    const { model } = chosen;
    [this.#controls.hidden, this.#noModel.hidden, this.#appearanceRow.hidden] = [
      !model,
      Boolean(model),
      model?.source === "file",
    ];
    const subject = JSON.stringify([id, model]);
    if (subject === this.#subject) return;
    [this.#case, this.#subject] = [id, subject];
    this.shown = this.mesh = this.#result = this.#vertex = undefined;
    this.#steps.hidden = this.sections[1].hidden = true;
  }

  async #run() {
    const [{ model }, subject] = [chosen, this.#subject];
    if (!model) return;
    const at = this.#start.value === "cursor" ? this.#cursor() : null;
    const request = { model, case: this.#case, learned: this.#appearance.value === "learned", at };
    const result = await busy("Searching", call("search", { search: request }));
    if (subject !== this.#subject) return;
    this.#result = { ...result, request };
    this.#slider.max = `${result.steps.length - 1}`;
    this.#slider.value = this.#slider.max;
    const quality = `${result.is_learned ? "predicted Dice" : "points that agree"} ${result.quality.toFixed(2)}`;
    const flattery = result.is_training_case ? " The model was trained on this case, which flatters it." : "";
    this.#verdict.textContent = `Status ${result.status}; ${quality}.${flattery}`;
    await this.#update();
  }

  /** @param {number} steps */
  #step(steps) {
    this.#slider.valueAsNumber = clamp(this.#slider.valueAsNumber + steps, 0, +this.#slider.max);
    return this.#update();
  }

  /** @param {number} vertex */
  pick(vertex) {
    this.#vertex = vertex;
    return this.#update();
  }

  #update = coalesced(async () => {
    const [result, vertex, step] = [this.#result, this.#vertex, this.#slider.valueAsNumber];
    if (!result) return;
    const shown = { search: result.request, step };
    const matching =
      vertex === undefined
        ? "Click on the search's shape to see a point's profile."
        : busy("Learning the profiles", call("match", { ...shown, vertex })).catch(
            (error) => `No profile: ${error.message}.`,
          );
    const [mesh, match] = await Promise.all([call("step", shown), matching]);
    if (result !== this.#result) return;
    [this.shown, this.mesh] = [shown, mesh];
    const { name, movement, dice } = result.steps[step];
    const facts = [
      step ? `moved ${brief(movement)} ${this.unit}` : "",
      dice === null ? "" : `Dice ${dice.toFixed(3)}`,
    ];
    this.#stepText.textContent = [
      `${step} of ${result.steps.length - 1}: ${name}`,
      ...facts.filter(Boolean),
    ].join(" · ");
    this.#steps.hidden = this.sections[1].hidden = false;
    this.#profile.hidden = typeof match === "string";
    const unused = result.is_learned ? " The networks do not use these profiles." : "";
    this.#advice.textContent =
      typeof match === "string" ? match : `Point ${Number(vertex) + 1}, from inside to outside.${unused}`;
    if (typeof match !== "string") this.#plot(match);
    await this.#changed();
  });

  /** @param {Match} match */
  #plot({ step, seen, trained, spread, costs, best }) {
    /** @param {number[]} values */
    const along = (values) => values.map((value, i) => [(i - (values.length - 1) / 2) * step, value]);
    const [lower, upper] = [-1, 1].map((sign) => trained.map((mean, i) => mean + sign * spread[i]));
    const [[profile, mismatch], label] = [this.#charts, `along the normal${this.unit && `, ${this.unit}`}`];
    this.#reach = (step * (seen.length - 1)) / 2;
    const range = [-this.#reach, this.#reach];
    profile.start([range, span([...seen, ...lower, ...upper])], [label, "normalised grey"]);
    profile.band(along(lower), along(upper), MARK);
    profile.line(along(trained), MARK);
    profile.line(along(seen), SURFACE);
    const distances = costs.map(Math.sqrt);
    mismatch.start([range, span([0, ...distances])], [label, "Mahalanobis"]);
    mismatch.line(along(distances), SURFACE);
    for (const chart of this.#charts) {
      chart.rule(0, CHOSEN);
      chart.rule(best, RESULT);
    }
  }

  /** The chosen point's profile in the world: its inner end, the point, and its outer end. */
  ray() {
    const { mesh } = this;
    if (!mesh || this.#vertex === undefined) return undefined;
    const [point, normal] = [pointAt(mesh.points, this.#vertex), pointAt(mesh.normals, this.#vertex)];
    return [-1, 0, 1].map((sign) => add(point, normal, sign * this.#reach));
  }

  /** @returns {Shortcut[]} */
  get keys() {
    return [
      { keys: ["s"], does: "Search", act: () => this.#run() },
      {
        keys: ["ArrowLeft", "ArrowRight"],
        does: "Previous or next iteration",
        act: (key) => this.#step(key === "ArrowLeft" ? -1 : 1),
      },
      {
        keys: ["Home", "End"],
        does: "The start, or the result",
        act: (key) => this.#step(key === "Home" ? -Infinity : Infinity),
      },
    ];
  }
}
