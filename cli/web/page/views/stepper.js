// Runs a search, steps through its iterations, and compares a point's profile with the trained one.

import { call, coalesced } from "../api.js";
import { announce, chosen, modelControls, modelStamp } from "../app.js";
import { Chart, span } from "../chart.js";
import { CHOSEN, MARK, RESULT, SURFACE } from "../colours.js";
import { aside, box, button, clamp, element, field, measured, section, select, swatch } from "../dom.js";
import { busy, sentence } from "../frame.js";
import { isSame } from "../parts.js";
import { add, pointAt } from "../vectors.js";
import { named } from "./export-report.js";

/** @import { Match, Mesh, Point, Searched, Shortcut } from "../types.js" */

export class Stepper {
  /** The search and the step on show, as the server is asked for them. @type {{search: object, step: number} | undefined} */
  shown;
  /** The shape at that step. @type {Mesh | undefined} */
  mesh;
  unit = "";
  /** What the last search was asked of. Its result is shown only while that is still what is chosen. @type {unknown} */
  #asked;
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
    announce,
  );
  #appearanceRow = field("Appearance", this.#appearance);
  #start = select(
    [
      ["usual", "as the model finds"],
      ["cursor", "at the last click"],
    ],
    announce,
  );
  #slider = element("input", {
    type: "range",
    min: "0",
    ariaLabel: "Iteration",
    oninput: () => this.#update(),
  });
  #stepText = element("p", { id: "iteration" });
  #verdict = aside();
  #failure = element("p", { className: "bad" });
  #search = button("Search", () => this.#run(), { className: "primary" });
  #noClick = aside("Click in the image where the object is, and then search.");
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
    this.#noClick,
    box("row", this.#search),
    this.#failure,
  );
  #noModel = aside(
    "There is no model to search with. Landmark and export at least two cases, or open the studio with --model.",
  );
  #charts = [new Chart("The point's profile", 130), new Chart("The mismatch along the profile", 95)];
  #trained = element("span");
  #profile = box(
    "",
    box(
      "row faint",
      box("", swatch(SURFACE), "image"),
      box("", swatch(MARK), this.#trained),
      box("", swatch(RESULT), "best match"),
    ),
    ...this.#charts.map((chart) => chart.element),
  );
  #advice = aside();
  sections = [
    section("Search", this.#controls, this.#noModel, this.#steps),
    section("A point's profile", this.#advice, this.#profile),
  ];
  #click;
  #changed;

  /** @param {() => Point | undefined} click The last in the chosen case's image. @param {() => Promise<void>} changed */
  constructor(click, changed) {
    this.#click = click;
    this.#changed = changed;
  }

  /** All that is chosen about a search, but for the place of the click. */
  get #subject() {
    return [chosen.case?.id, chosen.model, modelStamp(), this.#appearance.value, this.#start.value];
  }

  /** Brings the controls up to date, and drops a search of anything that is no longer chosen. */
  follow() {
    const { model } = chosen;
    this.#search.disabled = this.#start.value === "cursor" && !this.#click();
    this.#noClick.hidden = !this.#search.disabled;
    [this.#controls.hidden, this.#noModel.hidden, this.#appearanceRow.hidden] = [
      !model,
      Boolean(model),
      model?.source === "file",
    ];
    if (!isSame(this.#asked, this.#subject)) this.#drop();
  }

  #drop() {
    this.shown = this.mesh = this.#result = this.#vertex = this.#asked = undefined;
    this.#steps.hidden = this.sections[1].hidden = true;
    this.#stepText.textContent = this.#failure.textContent = "";
  }

  async #run() {
    const { model, case: entry } = chosen;
    if (!model || !entry || this.#search.disabled) return;
    const at = this.#start.value === "cursor" ? this.#click() : null;
    const request = { model, case: entry.id, learned: this.#appearance.value === "learned", at };
    this.#drop();
    const asked = (this.#asked = this.#subject);
    announce();
    /** @type {Searched | Error} */
    const result = await busy("Searching", call("search", { search: request })).catch((error) => error);
    if (asked !== this.#asked) return;
    if (result instanceof Error) return void (this.#failure.textContent = sentence(result));
    this.#result = { ...result, request };
    this.#slider.max = `${result.steps.length - 1}`;
    this.#slider.value = this.#slider.max;
    const quality = `${result.is_learned ? "predicted Dice" : "points that agree"} ${result.quality.toFixed(2)}`;
    const { is_training_case: wasSeen, unlearned, doubts, mask_dice, scored_parts } = result;
    this.#verdict.textContent = [
      `Status ${result.status}; ${quality}.`,
      ...doubts.map(sentence),
      // The networks decide each voxel, so their mask is not the inside of the shape on show.
      result.is_learned && mask_dice !== null ? `The final mask has Dice ${mask_dice.toFixed(3)}.` : "",
      scored_parts > 1 ? `Each Dice is the mean of ${scored_parts} parts.` : "",
      wasSeen ? "The model was trained on this case, which flatters it." : "",
      wasSeen === null ? "This may be one of the model's training cases, which would flatter it." : "",
      unlearned.length ? `Not learned from, for want of an image that can be read: ${named(unlearned)}.` : "",
    ].join(" ");
    this.#trained.textContent = result.is_learned ? "other cases ±sd" : "trained ±sd";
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
      step ? `moved ${measured(movement, this.unit)}` : "",
      dice === null ? "" : `Dice ${dice.toFixed(3)}`,
    ];
    this.#stepText.textContent = [
      `${step} of ${result.steps.length - 1}: ${name}`,
      ...facts.filter(Boolean),
    ].join(" · ");
    this.#steps.hidden = this.sections[1].hidden = false;
    this.#profile.hidden = typeof match === "string";
    const unused = result.is_learned
      ? " The networks use no profiles, so this one is of the other open cases."
      : "";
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
