// The modes of a model, and where the cases lie along them.

import { call, coalesced } from "../api.js";
import { choices, choose, chosen, modelControls, studio } from "../app.js";
import { DISPLACEMENTS, FAINT, MARK, RESULT, SURFACE, TRUTH, colourByDisplacement } from "../colours.js";
import {
  aside,
  box,
  brief,
  button,
  checkbox,
  counted,
  field,
  section,
  select,
  standingSection,
} from "../dom.js";
import { Empty, busy, hint, say } from "../frame.js";
import { zoomKeys } from "../pane.js";
import { ShapePane } from "../shape-pane.js";
import { Scatter } from "./scatter.js";
import { Sliders } from "./sliders.js";

/** @import { Routes, View } from "../types.js" */
/** @import { Layer } from "../shape-pane.js" */

/** @type {Routes["model"] | undefined} */
let model;
/** @type {Routes["instance"] | undefined} */
let instance;
/** The case on show, as it is in the data. @type {Routes["member"] & {id: string} | undefined} */
let member;
let loaded = "";
/** Whether a case has been chosen here, and is yet to be shown. */
let wantsCase = false;

const pane = new ShapePane("The model's shape");
const fetchInstance = coalesced(async () => {
  const [asked, weights] = [model, sliders.weights];
  const reply = await call("instance", { model: JSON.parse(loaded), weights });
  if (asked !== model) return;
  instance = reply;
  draw();
});
const sliders = new Sliders(() => {
  member = undefined;
  return fetchInstance();
});
const scatter = new Scatter((id) => choose({ case: id }));
choices.addEventListener("case", () => (wantsCase = chosen.view === "Modes"));
const style = select(
  [
    ["surface", studio.dimension === 2 ? "outline" : "surface"],
    ["points", "points"],
  ],
  draw,
);
const coloured = checkbox("Colour by displacement", true, draw);
const aids = [
  checkbox("Domain", false, draw, FAINT),
  checkbox("Rays", false, draw, RESULT),
  checkbox("Hull", false, draw, MARK),
];
const aidRow = box("row", ...aids.map(({ label }) => label));
const [facts, notes, legend, ends] = [aside(), aside(), box("legend"), box("ends")];

/** @param {Routes["model"]} model @param {Routes["instance"]} instance */
function layers(
  { cells, reach, domain, inner, outer, inner_normals, outer_normals },
  { points, normals, displacements },
) {
  const [showsDomain, showsRays, showsHull] = aids.map(({ input }) => input.checked);
  const colours = coloured.input.checked ? colourByDisplacement(displacements, reach) : undefined;
  /** @type {Layer} */
  const shape =
    style.value === "points" || !cells.length
      ? {
          style: "points",
          points,
          colour: SURFACE,
          colours,
          radius: Math.max(1.3, Math.min(5, 110 / Math.sqrt(points.length))),
        }
      : { style: "surface", points, normals, cells, colour: SURFACE, colours };
  const all = [shape];
  if (domain && inner && outer && (showsDomain || showsRays || showsHull)) {
    shape.opacity = 0.55;
    if (showsRays) {
      const rays = Float32Array.from(
        { length: 2 * inner.length },
        (_, i) => (i % 6 < 3 ? inner : outer)[3 * Math.floor(i / 6) + (i % 3)],
      );
      all.unshift({ style: "lines", points: rays, colour: RESULT });
    }
    if (showsHull) {
      const style = studio.dimension === 2 ? "mesh" : "surface";
      all.unshift({ style, points: inner, normals: inner_normals, cells, colour: MARK });
      all.push({ style, points: outer, normals: outer_normals, cells, colour: MARK, opacity: 0.22 });
    }
    if (showsDomain) all.push({ style: "mesh", points: domain, cells, colour: FAINT, opacity: 0.4 });
  }
  if (member) {
    const style = member.cells.length ? "mesh" : "points";
    all.push({ style, points: member.points, cells: member.cells, colour: TRUTH, opacity: 0.45, radius: 2 });
  }
  return all;
}

function draw() {
  if (!model || !instance) return;
  pane.show(layers(model, instance));
  pane.caption.textContent = member
    ? `${member.id}: its own shape in green, on the model's`
    : sliders.summary();
  legend.hidden = ends.hidden = !coloured.input.checked;
  scatter.mark(sliders.weights, member?.id);
}

/** @param {Routes["model"]} next */
function adopt(next) {
  const { kind, cases, points, cells, shares, reach, unit } = (model = next);
  [instance, member] = [undefined, undefined];
  const name = kind === "hybrid" ? "Hybrid" : kind === "linear" ? "Linear model" : kind.toUpperCase();
  facts.textContent = `${name} of ${counted(points.length / 3, "point")}, from ${counted(cases, "case")}.`;
  notes.textContent = next.notes.join(" ");
  aidRow.hidden = !next.domain;
  aidRow.title = next.scores.length
    ? "The hull is the least and the greatest displacement of the open cases."
    : "With no cases open, the hull is the range of displacements that the model expects.";
  style.disabled = !cells.length;
  // Bare landmarks have no inside, so their displacements are distances.
  const labels = cells.length
    ? [`${brief(reach)} ${unit} in`, `${brief(reach)} ${unit} out`]
    : ["0", `${brief(reach)} ${unit}`];
  legend.style.background = `linear-gradient(to right, ${DISPLACEMENTS.slice(cells.length ? 0 : 2)})`;
  ends.replaceChildren(...labels.map((label) => box("", label)));
  pane.unit = unit;
  pane.frame(points, studio.dimension);
  sliders.start(shares);
  scatter.start(next.scores, shares.length);
}

/** @type {View} */
export const modes = {
  name: "Modes",
  stage: box("panes", pane.element),
  panel: [
    standingSection("Model", modelControls(), facts),
    section("Modes, in standard deviations", sliders.element),
    section("Display", field("Show as", style), box("row", coloured.label), legend, ends, aidRow),
    section("The cases' scores", scatter.element, notes),
  ],
  keys: [
    ...sliders.keys,
    { keys: ["p"], does: "Surface or points", act: () => ((style.selectedIndex ^= 1), draw()) },
    { keys: ["c"], does: "Colour by displacement", act: () => coloured.input.click() },
    { keys: ["a", "d"], does: "Turn left or right", act: (key) => pane.rotate(key === "a" ? -0.2 : 0.2, 0) },
    { keys: ["w", "s"], does: "Turn up or down", act: (key) => pane.rotate(0, key === "w" ? -0.2 : 0.2) },
    ...zoomKeys([pane]),
  ],
  mouse: [
    ["Drag", studio.dimension === 2 ? "Pan" : "Turn"],
    ["Wheel", "Zoom"],
    ["Shift + drag", "Pan"],
  ],
  async show() {
    const choice = chosen.model;
    if (!choice) {
      throw new Empty(
        "There is no model yet",
        "These images have no shapes. Landmark at least two of them and export, or open the studio with --model.",
        button("Start landmarking", () => choose({ view: studio.dimension === 3 ? "Orient" : "Landmark" }), {
          className: "primary",
        }),
      );
    }
    // The landmarks may have been exported again since the last look.
    if (JSON.stringify(choice) !== loaded || choice.source === "landmarks") {
      const next = await busy("Building the model", call("model", { model: choice }));
      const isSame = JSON.stringify(choice) === loaded && `${next.shares}` === `${model?.shares}`;
      loaded = JSON.stringify(choice);
      if (!isSame) adopt(next);
    }
    const entry = chosen.case;
    if (entry && wantsCase) {
      wantsCase = false;
      const shape = await call("member", { model: choice, case: entry.id }).catch(say);
      if (shape) sliders.put(shape.weights);
      member = shape ? { ...shape, id: entry.id } : undefined;
    }
    hint(`Drag a slider to move along a mode. ${model?.scores.length ? "Click a case to see it." : ""}`);
    await fetchInstance();
  },
};
