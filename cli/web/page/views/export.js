// How far the landmarking is, and making a data set and a model of it.

import { call } from "../api.js";
import { caseWithImage, choose, studio } from "../app.js";
import { aside, box, button, counted, element, section } from "../dom.js";
import { busy, hint } from "../frame.js";
import { work } from "../work.js";

/** @import { Standing, View } from "../types.js" */

const [sheet, tally, outcome] = [box("sheet"), element("p"), box("")];
const exportButton = button("Export the data set", exportWork, { className: "primary" });
const buildButton = button("Build a model", build);

/** @param {Standing} standing */
const isFinished = ({ slices }) => slices.length > 0 && slices.every((state) => state === "good");

/** As one word for a shell, whatever is in it. @param {string} path */
const quoted = (path) => (/^[\w./:\\][\w./:\\-]*$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);

async function exportWork() {
  const { manifest, finished, unfinished, with_drafts } = await busy("Exporting", call("export"));
  studio.is_exported = true;
  outcome.replaceChildren(
    element(
      "p",
      { className: "good" },
      `Exported ${counted(finished.length, "case")}${unfinished.length ? `, and left out ${unfinished.length} unfinished` : ""}.`,
    ),
    element(
      "p",
      { className: "draft" },
      with_drafts.length ? `Drafts were not used, in ${with_drafts.join(", ")}.` : "",
    ),
    aside("To keep a model, or to compare its kinds:"),
    element("code", {}, `shapefit build ${quoted(manifest)} -o model.shapefit`),
    element("code", {}, `shapefit compare ${quoted(manifest)} -o report`),
  );
}

async function build() {
  await exportWork();
  choose({ view: "Modes", source: "landmarks", kind: "pdm" });
}

/** @param {Standing} standing */
function row(standing) {
  const { id, slices, error } = standing;
  const cell = (/** @type {string} */ className, /** @type {number} */ k) =>
    button("", () => choose({ view: "Landmark", case: id, slice: `${k}` }), {
      className,
      title: `Slice ${k + 1}`,
      tabIndex: -1,
    });
  const accepted = slices.filter((state) => state === "good").length;
  const [text, className] = error
    ? [error, "bad"]
    : isFinished(standing)
      ? ["finished", "good"]
      : slices.length
        ? [`${accepted} of ${slices.length} accepted`, accepted ? "draft" : "faint"]
        : ["not oriented", "faint"];
  return element(
    "tr",
    {},
    element("td", {}, id),
    element("td", { className }, text),
    element("td", {}, box("cells", ...slices.map(cell))),
  );
}

/** @type {View} */
export const exporting = {
  name: "Export",
  stage: sheet,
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
    await work.survey();
    const all = [...work.standing.values()];
    const finished = all.filter(isFinished).length;
    const head = element(
      "tr",
      {},
      ...["Case", "State", studio.dimension === 3 ? "Slices" : ""].map((name) => element("th", {}, name)),
    );
    const table = element("table", {}, head);
    all.forEach((standing) => table.append(row(standing)));
    sheet.replaceChildren(table);
    tally.textContent = `${finished} of ${counted(all.length, "case")} finished.${finished < 2 ? " A model needs at least two." : ""}`;
    [exportButton.disabled, buildButton.disabled] = [finished < 1, finished < 2];
    hint("A case is finished when every slice has an accepted outline. Only finished cases are exported.");
  },
};
