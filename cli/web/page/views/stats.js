// How shape goes with a trait: the map of a test, which moves along the trait and can be saved for print.

import { call, coalesced, remembering } from "../api.js";
import { choose, chosen, modelControls, modelOrEmpty, modelStamp, studio } from "../app.js";
import { ColourBar, displacementScale } from "../colour-bar.js";
import { SURFACE, colourByDisplacement } from "../colours.js";
import {
  aside,
  box,
  button,
  checkbox,
  element,
  field,
  fill,
  measured,
  section,
  select,
  setOptions,
  standingSection,
} from "../dom.js";
import { Empty, busy, hint } from "../frame.js";
import { PartLegend } from "../legend.js";
import { zoomKeys } from "../pane.js";
import { savePicture } from "../print.js";
import { ShapePane, layerOf, shapeMouse, turnKeys } from "../shape-pane.js";

/** @import { Routes, View } from "../types.js" */

/** The test on show, and how it is asked for. @type {{result: Routes["study"], study: object} | undefined} */
let open;
/** Its shape on show, with the settings that gave it.
 * @type {Routes["trend"] & {result: Routes["study"], contrast: number, at: number, times: number} | undefined} */
let shown;

const traits = [...new Set([...studio.columns, "size"])];
const pane = new ShapePane("The map");
const [legend, bar] = [new PartLegend(pane, draw), new ColourBar()];
const studied = remembering("study");

const by = select([["", "choose one"], ...traits.map((name) => [name, name])], () =>
  choose({ by: by.value }),
);
const categorical = checkbox("The trait's numbers name groups", false, () =>
  choose({ groups: categorical.input.checked ? "yes" : "" }),
);
/** @type {ReturnType<typeof checkbox>[]} */
const covariates = traits.map((name) =>
  checkbox(name, false, () =>
    choose({ covariates: traits.filter((_, k) => covariates[k].input.checked).join("\n") }),
  ),
);
const fit = select(
  [
    ["plain", "all points alike"],
    ["resistant", "the steadiest points"],
  ],
  () => choose({ fit: fit.value }),
);

const move = coalesced(async () => {
  if (!open) return;
  const [{ result, study }, contrast, at, times] = [
    open,
    +group.value,
    slider.valueAsNumber,
    +magnified.value,
  ];
  const shape = await call("trend", { study, contrast, share: (at - 0.5) * times });
  if (result === open?.result) shown = { ...shape, result, contrast, at, times };
  draw();
});
const slider = element("input", { type: "range", min: "0", max: "1", step: "0.01", oninput: move });
Object.assign(slider, { value: "0.5", ariaLabel: "Along the trait" });
const group = select([], move);
const magnified = select(
  [1, 2, 5, 10, 20].map((times) => [`${times}`, times > 1 ? `${times} times` : "as it is"]),
  move,
);
const significant = checkbox("Colour only where it is significant", true, draw);
const [groupRow, ends, sentences, notes] = [field("Group", group), box("ends"), box(""), box("")];

const width = select(
  [85, 120, 180].map((millimetres) => [`${millimetres}`, `${millimetres} mm`]),
  () => {},
);
const dpi = select(
  [300, 600].map((dots) => [`${dots}`, `${dots} dpi`]),
  () => {},
);
dpi.ariaLabel = "Resolution";

/** The trait's value, a share of the way along it. @param {Routes["study"]} result @param {number} contrast @param {number} at */
function valueAt({ range, groups, is_size, trait, unit }, contrast, at) {
  if (range) {
    const value = range[0] + at * (range[1] - range[0]);
    const decimals = Math.max(0, 2 - Math.floor(Math.log10(range[1] - range[0])));
    const power = unit === "mm" ? ({ area: "²", volume: "³" }[trait] ?? "") : "";
    return is_size ? measured(2 ** value, unit + power) : `${Number(value.toFixed(Math.min(decimals, 100)))}`;
  }
  const [from, to] = [groups[0], groups[contrast + 1]];
  return at === 0 ? from : at === 1 ? to : `${Math.round(100 * at)}% of the way from ${from} to ${to}`;
}

/** Draws the map, and gives its caption and its scale. */
function draw() {
  if (!shown) return undefined;
  const { result, contrast, at, times, points, normals } = shown;
  const count = points.length / 3;
  const reach = result.changes.reduce((most, change) => Math.max(most, Math.abs(change)), 0);
  const isMasked = significant.input.checked;
  const changes = result.changes
    .subarray(contrast * count, (contrast + 1) * count)
    .map((change, point) => (isMasked ? change * result.significant[point] : change));
  const { cells } = legend.paint(result, studio.dimension);
  pane.show([
    { ...layerOf(result, SURFACE), points, normals, cells, colours: colourByDisplacement(changes, reach) },
  ]);
  legend.show(result, false);
  const scale = displacementScale(reach, result.unit, result.cells.length > 0);
  bar.show(scale);
  const [from, to] = [0, 1].map((end) => valueAt(result, contrast, end));
  ends.replaceChildren(box("", from), box("", to));
  const place = `${result.trait}: ${valueAt(result, contrast, at)}${times > 1 ? `, magnified ${times} times` : ""}`;
  // Each point has one test, of all the groups together, and not one of the two on show.
  const among =
    result.groups.length > 2 ? ` for any difference among the ${result.groups.length} groups` : "";
  const where = isMasked ? `, where the corrected p${among} is at most ${result.significance}` : "";
  const adjusted = result.covariates.length ? `, adjusted for ${result.covariates.join(" and ")}` : "";
  const caption = `Shape at ${place}${adjusted}. Colour: the change from ${from} to ${to}${where}.`;
  pane.caption.textContent = caption;
  return { caption, scale };
}

async function save() {
  const picture = draw();
  if (!picture) return;
  const name = `${chosen.get("by")}.map.png`;
  await savePicture(pane, { ...picture, name, millimetres: +width.value, dpi: +dpi.value });
}

/** @param {string} key */
function nudge(key) {
  slider.valueAsNumber += key === "ArrowLeft" ? -0.1 : 0.1;
  return move();
}

/** What is asked, by the address. */
function question() {
  const trait = traits.find((name) => name === chosen.get("by")) ?? "";
  return {
    by: trait,
    covariates: traits.filter(
      (name) => name !== trait && chosen.get("covariates").split("\n").includes(name),
    ),
    categorical: Boolean(chosen.get("groups")) && trait !== "size",
    map_fit: chosen.get("fit") === "resistant" ? "resistant" : "plain",
  };
}

/** @type {View} */
export const stats = {
  name: "Stats",
  stage: box("panes", pane.element),
  panel: [
    standingSection(
      "Question",
      field("Trait", by),
      element(
        "details",
        {},
        element("summary", {}, "Covariates and options"),
        box("row", ...covariates.map(({ label }) => label)),
        box("row", categorical.label),
        field("Align by", fit),
        modelControls(),
      ),
    ),
    section("Along the trait", groupRow, slider, ends, field("Change", magnified)),
    section("Colour", box("row", significant.label), bar.element),
    section(
      "For print",
      box("row tight", field("Width", width), dpi),
      box("row", button("Save the picture", save)),
    ),
    section("Result", sentences, notes),
  ],
  keys: [
    { keys: ["ArrowLeft", "ArrowRight"], does: "Move along the trait", act: nudge },
    { keys: ["c"], does: "Colour only where it is significant", act: () => significant.input.click() },
    ...turnKeys(pane),
    ...zoomKeys([pane]),
  ],
  mouse: shapeMouse(studio.dimension),
  showsCase: () => false,
  draw() {
    const asked = question();
    [by.value, fit.value, categorical.input.checked] = [asked.by, asked.map_fit, asked.categorical];
    covariates.forEach(({ input, label }, k) => {
      [input.checked, label.hidden] = [asked.covariates.includes(traits[k]), traits[k] === asked.by];
    });
  },
  async show() {
    const study = { model: modelOrEmpty(), ...question() };
    if (JSON.stringify(study) !== JSON.stringify(open?.study)) {
      // No result stays beside another question.
      open = shown = undefined;
      pane.show([]);
      [pane.caption, sentences, notes].forEach((part) => part.replaceChildren());
    }
    if (!study.by) {
      throw new Empty(
        "Choose a trait",
        "It can be any column of the manifest or of --table, or each case's size.",
      );
    }
    const result = await busy("Testing", studied({ study }, modelStamp()));
    hint("Drag the slider to move along the trait. The test is that of the command shapefit stats.");
    if (result === open?.result) return;
    open = { result, study };
    const others = result.range ? [""] : result.groups.slice(1);
    setOptions(
      group,
      others.map((name, k) => [`${k}`, name]),
    );
    groupRow.hidden = others.length < 2;
    fill(sentences, result.sentences, (text) => element("p", {}, text));
    fill(notes, result.notes, aside);
    pane.unit = result.unit;
    pane.frame(result.points, studio.dimension, { isYUp: result.is_y_up });
    await move();
  },
};
