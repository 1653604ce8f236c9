// How far the landmarking is, and making a data set and a model of it.

import { call, remembering } from "../api.js";
import { caseWithImage, choose, standing, studio } from "../app.js";
import { aside, box, button, counted, element, fill, section } from "../dom.js";
import { busy, hint } from "../frame.js";
import { work } from "../work.js";
import { named, paragraph, quoted, report } from "./export-report.js";

/** @import { Standing, View } from "../types.js" */

const [rows, tally, outcome] = [element("tbody"), element("p"), box("")];
const headings = ["Case", "State", studio.dimension === 3 ? "Slices" : ""].map((name) =>
  element("th", {}, name),
);
const exportButton = button("Export the data set", exportWork, { className: "primary" });
const buildButton = button("Build a model", build);
const freshness = remembering("exported");

async function exportWork() {
  await work.settled();
  await busy("Exporting", call("export"));
  await work.refresh();
}

async function build() {
  await exportWork();
  choose({ view: "Modes", source: "landmarks", kind: "pdm", shape: "" });
}

/** @param {Standing} standing */
function row({ id, slices, lacks, is_faulty }) {
  const cell = (/** @type {string} */ className, /** @type {number} */ k) =>
    button("", () => choose({ view: "Landmark", case: id, slice: `${k}` }), {
      className,
      title: `Slice ${k + 1}`,
      tabIndex: -1,
    });
  const isBegun = slices.some((state) => state !== "empty");
  const className = is_faulty ? "bad" : !lacks ? "good" : isBegun ? "draft" : "faint";
  return element(
    "tr",
    {},
    element("td", {}, id),
    element("td", { className }, lacks ?? "finished"),
    element("td", {}, box("cells", ...slices.map(cell))),
  );
}

/** @type {View} */
export const exporting = {
  name: "Export",
  stage: box("sheet", element("table", {}, element("thead", {}, element("tr", {}, ...headings)), rows)),
  panel: [
    section("The data set", tally, box("row", exportButton, buildButton), outcome),
    section(
      "Where the work is",
      aside("Every edit is saved at once, in plain files in"),
      element("code", {}, studio.work_folder),
    ),
  ],
  keys: [
    { keys: ["e"], does: "Export", act: () => exportButton.click() },
    { keys: ["b"], does: "Export, and build a model", act: () => buildButton.click() },
  ],
  mouse: [["Click a square", "Go to that slice"]],
  async show() {
    caseWithImage();
    await work.load({ part: "settings" });
    const all = [...standing.cases.values()];
    const state = await freshness({}, standing.stamps.all);
    const finished = all.filter(({ lacks }) => !lacks);
    const drafted = finished.filter(({ has_drafts }) => has_drafts).map(({ id }) => id);
    fill(rows, all, row);
    const contents = {
      exported: finished.length,
      leftOut: all.filter(({ lacks }) => lacks).map(({ id }) => id),
      warning: drafted.length ? `Drafts were not used, in ${named(drafted)}.` : "",
      commands: (/** @type {string} */ manifest) => [
        `shapefit build ${quoted(manifest)} -o model.shapefit`,
        `shapefit compare ${quoted(manifest)} -o report`,
      ],
    };
    fill(outcome, report(state, contents), paragraph);
    tally.textContent = `${finished.length} of ${counted(all.length, "case")} finished.${finished.length < 2 ? " A model needs at least two." : ""}`;
    [exportButton.disabled, buildButton.disabled] = [finished.length < 1, finished.length < 2];
    hint("A case is finished when every slice has an accepted outline. Only finished cases are exported.");
  },
};
