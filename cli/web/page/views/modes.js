// The modes of a model, and where the cases lie along them.

import { call, coalesced, remembering } from "../api.js";
import { choose, chosen, modelControls, modelOrEmpty, modelStamp, standing, studio } from "../app.js";
import { ColourBar, displacementScale } from "../colour-bar.js";
import { FAINT, MARK, RESULT, SURFACE, TRUTH, colourByDisplacement } from "../colours.js";
import { aside, box, checkbox, counted, field, section, select, standingSection } from "../dom.js";
import { busy, hint } from "../frame.js";
import { PartLegend } from "../legend.js";
import { zoomKeys } from "../pane.js";
import { ShapePane, layerOf, shapeMouse, turnKeys } from "../shape-pane.js";
import { Scatter } from "./scatter.js";
import { Sliders } from "./sliders.js";

/** @import { ModelChoice, Routes, View } from "../types.js" */
/** @import { Layer } from "../shape-pane.js" */

/** A case with more triangles would hide the model's shape under its edges. */
const MOST_WIRED = 20000;

/** The model on show. @type {{model: Routes["model"], choice: ModelChoice} | undefined} */
let open;
/** The case that the sliders stand at: its own shape, or why it has no scores.
 * @type {{id: string, shape?: Routes["member"], lack?: string} | undefined} */
let member;
/** The shape on show, with all that is said about it.
 * @type {{instance: Routes["instance"], member: typeof member, weights: number[], summary: string} | undefined} */
let shown;

const pane = new ShapePane("The model's shape");
const [describeModel, freshness] = [remembering("model"), remembering("exported")];
/** The case to show, unless the sliders have been moved since it was chosen. */
const wanted = () => (chosen.get("shape") ? chosen.case?.id : undefined);
const fetchInstance = coalesced(async () => {
  const [own, rest] = [open, { member, weights: sliders.weights, summary: sliders.summary() }];
  const instance = own && (await call("instance", { model: own.choice, weights: rest.weights }));
  if (instance && own === open) shown = { instance, ...rest };
  draw();
});
const sliders = new Sliders(() => {
  member = undefined;
  if (wanted()) choose({ shape: "" });
  return fetchInstance();
});
const scatter = new Scatter((id) => choose({ case: id }));
const [legend, bar] = [new PartLegend(pane, draw), new ColourBar()];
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
const [facts, notes, outdated] = [aside(), aside(), Object.assign(aside(), { className: "draft" })];

/** @param {Routes["model"]} model @param {Routes["instance"]} instance @param {Routes["member"]} [own] */
function layers(model, { points, normals, displacements }, own) {
  const { reach, domain, inner, outer, inner_normals, outer_normals } = model;
  const [showsDomain, showsRays, showsHull] = aids.map(({ input }) => input.checked);
  const { cells, colours } = legend.paint(model, studio.dimension);
  const shape = { ...layerOf(model, SURFACE), points, normals, cells, colours };
  if (coloured.input.checked) shape.colours = colourByDisplacement(displacements, reach);
  if (style.value === "points") shape.style = "points";
  /** @type {Layer[]} */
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
  if (own) {
    const layer = { ...layerOf(own, TRUTH), opacity: 0.45, radius: 2 };
    all.push(own.cells.length && own.cells.length < 3 * MOST_WIRED ? { ...layer, style: "mesh" } : layer);
  }
  return all;
}

function draw() {
  if (!open || !shown) return;
  const { instance, weights, summary, member: { id, shape, lack } = {} } = shown;
  pane.show(layers(open.model, instance, shape));
  pane.caption.textContent = shape
    ? `${id}: its own shape in green, on the model's`
    : lack
      ? `The mean shape. ${lack}.`
      : summary;
  bar.element.hidden = !coloured.input.checked;
  legend.show(open.model, !coloured.input.checked);
  scatter.mark(weights, shape && id);
}

/** @param {Routes["model"]} next @param {ModelChoice} choice */
function adopt(next, choice) {
  const { kind, cases, points, cells, shares, reach, unit } = next;
  if (!open) coloured.input.checked = !next.parts.length;
  [open, member, shown] = [{ model: next, choice }, undefined, undefined];
  const name = kind === "hybrid" ? "Hybrid" : kind === "linear" ? "Linear model" : kind.toUpperCase();
  facts.textContent = `${name} of ${counted(points.length / 3, "point")}, from ${counted(cases, "case")}.`;
  notes.textContent = next.notes.join(" ");
  aidRow.hidden = !next.domain;
  aidRow.title = next.scores.length
    ? "The hull is the least and the greatest displacement of the open cases."
    : "With no cases open, the hull is the range of displacements that the model expects.";
  style.disabled = !cells.length;
  bar.show(displacementScale(reach, unit, cells.length > 0));
  pane.unit = unit;
  pane.frame(points, studio.dimension, { isYUp: next.is_y_up });
  sliders.start(shares);
  scatter.start(next.scores, shares.length);
}

/** @type {View} */
export const modes = {
  name: "Modes",
  stage: box("panes", pane.element),
  panel: [
    standingSection("Model", modelControls(), facts, outdated),
    section("Modes, in standard deviations", sliders.element),
    section("Display", field("Show as", style), box("row", coloured.label), bar.element, aidRow),
    section("The cases' scores", scatter.element, notes),
  ],
  keys: [
    ...sliders.keys,
    { keys: ["p"], does: "Surface or points", act: () => ((style.selectedIndex ^= 1), draw()) },
    { keys: ["c"], does: "Colour by displacement", act: () => coloured.input.click() },
    ...turnKeys(pane),
    ...zoomKeys([pane]),
  ],
  mouse: shapeMouse(studio.dimension),
  showsCase: () => Boolean(wanted()),
  async show() {
    const [choice, stamp] = [modelOrEmpty(), modelStamp()];
    // Nothing is said of another model while this one is built, or if it cannot be.
    if (JSON.stringify(choice) !== JSON.stringify(open?.choice)) {
      pane.show([]);
      [pane.caption, facts, notes, outdated].forEach((text) => text.replaceChildren());
      shown = undefined;
    }
    const model = await busy("Building the model", describeModel({ model: choice }, stamp));
    if (model !== open?.model) adopt(model, choice);
    const id = wanted();
    if (id !== undefined && id !== member?.id) {
      const own = await call("member", { model: choice, case: id }).then(
        (shape) => ({ id, shape }),
        (error) => ({ id, shape: undefined, lack: error.message }),
      );
      if (id !== wanted()) return;
      sliders.put(own.shape?.weights ?? []);
      member = own;
    }
    hint(`Drag a slider to move along a mode. ${model.scores.length ? "Click a case to see it." : ""}`);
    if (!shown || shown.member !== member) await fetchInstance();
    const isOld = choice.source === "landmarks" && !(await freshness({}, standing.stamps.all)).is_current;
    outdated.textContent = isOld ? "The landmarks have changed since they were exported." : "";
  },
};
