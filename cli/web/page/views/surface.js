// Placing landmarks on a few surfaces, transferring them to the rest, and reviewing those.

import { call, remembering } from "../api.js";
import { choose, chosen, standing } from "../app.js";
import { FAINT } from "../colours.js";
import {
  aside,
  box,
  brief,
  button,
  counted,
  element,
  fill,
  follow,
  measured,
  section,
  standingSection,
} from "../dom.js";
import { busy, hint, say, sentence } from "../frame.js";
import { zoomKeys } from "../pane.js";
import { shapeMouse, turnKeys } from "../shape-pane.js";
import { work } from "../work.js";
import { named, paragraph, quoted, report } from "./export-report.js";
import {
  LandmarkList,
  SCHEME,
  chosenLandmark,
  matchLandmarks,
  newLandmark,
  scheme,
} from "./landmark-list.js";
import { loadButton } from "./point-files.js";
import { SpecimenPair } from "./specimen-pair.js";

/** @import { Change, Listed, Placed, Point, SpecimenStanding, View } from "../types.js" */

const pair = new SpecimenPair();
const { own: pane, example } = pair;
const list = new LandmarkList(chooseLandmark);
const [state, note, outcome, summary] = [element("p", { id: "state" }), aside(), box(""), box("")];
const acceptButton = button("Accept and go on", accept, { className: "primary", title: "Enter" });
const templateButton = button("Make it a template", () => setRole("Make a template", "template"), {
  title: "T",
});
const withdrawButton = button("Take back", () => setRole("Take back", "draft"));
const givenButton = button("Load the data set's", () => load(), { title: "Those in its landmarks column" });
const transferButton = button("Transfer to the others", transfer);
const exportButton = button("Export the landmarks", exportWork);
const notes = box("");
const details = element("details", {}, element("summary", {}, "The transfer's notes"), notes);
const freshness = remembering("exported_surfaces");
let isTransferring = false;

const specimens = () => standing.surfaces?.specimens ?? [];
const templates = () => specimens().filter(({ state }) => state === "template");
/** @param {SpecimenStanding} specimen */
const isDone = ({ state }) => state === "accepted" || state === "template";
/** Whether the surface on show is the chosen one, and its work is known. */
const isReady = () => pane.id === chosen.case?.id && work.file(pane.target) && work.file(SCHEME);
/** @param {Record<string, Point>} points */
const lacking = (points) => scheme().landmarks.filter(({ key }) => !points[key]);
const isWhole = () => scheme().landmarks.length > 0 && !lacking(pane.points).length;

/** The landmark that a click places: the chosen one, or else the first, of those that have no point. */
function aim() {
  const open = lacking(pane.points);
  return open.find((landmark) => landmark === chosenLandmark()) ?? open.at(0);
}

/** Its role, which is that of a draft while the user has not placed or accepted some landmark. */
function role() {
  const placed = work.value(pane.target);
  return placed && isWhole() && !lacking(placed.points).length ? placed.role : "draft";
}

/** @param {string} key */
function chooseLandmark(key) {
  choose({ landmark: key });
  pair.reveal(key);
}

/** @param {Record<string, Point>} points @returns {Change} */
function placing(points) {
  return { target: pane.target, fields: { points: { ...work.value(pane.target)?.points, ...points } } };
}

pane.onPress = (event) => {
  const [key, { id }] = [isReady() && event.button === 0 ? pane.landmarkAt(event) : undefined, pane];
  if (!key) return false;
  choose({ landmark: key });
  example.reveal(key);
  const moved = (/** @type {PointerEvent} */ event) => {
    const point = pane.surfaceAt(event);
    if (point) pane.held = { key, point };
    pane.redraw();
  };
  follow(event, moved, () => {
    const { held } = pane;
    pane.held = undefined;
    if (held && id === pane.id && isReady()) work.commit("Move a landmark", placing({ [key]: held.point }));
  });
  return true;
};

pane.onClick = (event) => {
  const [point, own] = [pane.surfaceAt(event), event.altKey ? chosenLandmark() : aim()];
  if (!point || !isReady() || event.button !== 0) return;
  if (own) return work.commit("Place a landmark", placing({ [own.key]: point }));
  // Once there is a template, a stray click must not give every specimen another landmark.
  if (event.altKey || templates().length) return choose({ landmark: "" });
  const { key, adding } = newLandmark();
  work.commit("Add a landmark", adding, placing({ [key]: point }));
  choose({ landmark: key });
};

/** Places the points of a landmark file, or with none the data set's. @param {object} [file] */
async function load(file) {
  const { id } = pane;
  const { landmarks } = await busy("Reading the landmarks", call("read_landmarks", { case: id, file }));
  if (id !== pane.id || !isReady()) return;
  const { keys, adding, isByOrder } = matchLandmarks(landmarks.map(([name]) => name));
  const points = Object.fromEntries(keys.map((key, at) => [key, landmarks[at][1]]));
  const isSaved = await work.commit("Load landmarks", ...adding, placing(points));
  if (isSaved && isByOrder)
    say("These points have other names, so they were taken in their order. Check them");
}

/** @param {string} name @param {Placed["role"]} next */
async function setRole(name, next) {
  if (!isReady() || !isWhole()) return false;
  return (
    role() === next || work.commit(name, { target: pane.target, fields: { points: pane.points, role: next } })
  );
}

/** Accepts the points, and goes to the worst specimen that is left. */
async function accept() {
  const { id } = pane;
  if (!(await setRole("Accept", role() === "template" ? "template" : "accepted"))) return;
  await work.refresh();
  await work.settled();
  // The user may have gone elsewhere, or have undone it.
  if (chosen.view !== "Surface" || chosen.case?.id !== id || role() === "draft") return;
  const open = specimens().filter((specimen) => !isDone(specimen));
  // One that failed needs every point placed, and may not even be readable, so it does not hold up the others.
  const next = open.find(({ state }) => state !== "failed") ?? open.at(0);
  if (next) choose({ case: next.id });
  else say("Every specimen is accepted");
}

async function transfer() {
  transferButton.disabled = isTransferring = true;
  const { place } = chosen;
  try {
    await work.settled();
    await busy("Transferring", call("transfer"));
  } finally {
    transferButton.disabled = isTransferring = false;
  }
  await work.refresh();
  if (chosen.view === place.view && chosen.case?.id === place.case) choose({ case: specimens()[0].id });
}

async function exportWork() {
  await work.settled();
  await busy("Exporting", call("export_surfaces"));
  await work.refresh();
}

/** @param {number} length */
const inUnits = (length) => measured(length, pane.unit);

function draw() {
  if (!isReady()) return;
  const [{ landmarks }, { points }, own] = [scheme(), pane, role()];
  const [placed, found] = [work.value(pane.target)?.points ?? {}, work.file(pane.target)?.transferred];
  const isReviewed = own === "draft" && landmarks.some(({ key }) => points[key] && !placed[key]);
  list.show((key) => ({
    text: placed[key] ? "placed" : found?.points[key] ? `± ${inUnits(found.uncertainties[key])}` : "to place",
    colour: points[key] ? pane.colourOf(key) : FAINT,
  }));
  const count = `${landmarks.length - lacking(points).length} of ${counted(landmarks.length, "landmark")}`;
  const verdict = `${found?.is_doubtful ? "Doubtful" : "Transferred"}: ${count}, ± ${inUnits(found?.uncertainty ?? 0)}.`;
  const draft = isReviewed ? verdict : landmarks.length ? `Draft: ${count}.` : "No landmarks yet.";
  state.textContent = { template: `Template: ${count}.`, accepted: `Accepted: ${count}.`, draft }[own];
  state.className = own !== "draft" ? "good" : isReviewed && found?.is_doubtful ? "bad" : "draft";
  note.textContent = own === "draft" && found?.note ? `The transfer's note: ${found.note}.` : "";
  acceptButton.disabled = templateButton.disabled = !isWhole();
  [templateButton.hidden, withdrawButton.hidden] = [own === "template", own === "draft"];
  givenButton.hidden = !specimens().some(({ id, has_landmarks }) => id === pane.id && has_landmarks);
  [pane, example].forEach((one) => one.redraw());
  describeTransfer();
  const next = aim();
  if (next) hint(`Click where ${next.name} lies. Drag to turn the surface.`);
  else if (!templates().length)
    hint("Click to add a landmark, and drag one to move it. Then make this a template.");
  else hint("Drag a landmark to correct it, or choose one and Alt + click where it lies. Enter accepts.");
}

function describeTransfer() {
  const [last, ids] = [standing.surfaces?.transfer, templates().map(({ id }) => id)];
  const [done, all] = [specimens().filter(isDone).length, specimens().length];
  const check = last?.check_error
    ? ` They place each other's landmarks within ${inUnits(last.check_error)} on average.`
    : "";
  const lines = [
    ["", ids.length ? `${counted(ids.length, "template")}: ${named(ids)}.` : "There is no template yet."],
    last && !last.is_current
      ? ["draft", "The templates have changed since the last transfer."]
      : ["faint", last ? `The list has the worst result first.${check}` : ""],
    ["", `${done} of ${counted(all, "specimen")} accepted.`],
  ];
  fill(summary, lines, paragraph);
  fill(notes, last?.notes ?? [], (text) => aside(sentence(text)));
  details.hidden = !last?.notes.length;
  [transferButton.disabled, exportButton.disabled] = [isTransferring || !ids.length || done === all, !done];
}

async function describeExport() {
  const state = await freshness({}, standing.stamps.all);
  const contents = {
    exported: specimens().filter(isDone).length,
    leftOut: specimens().flatMap((specimen) => (isDone(specimen) ? [] : [specimen.id])),
    commands: (/** @type {string} */ manifest) => [
      `shapefit build ${quoted(manifest.replace(/all\.csv$/, "landmarks.csv"))} -o landmarks.shapefit`,
      `shapefit build ${quoted(manifest)} -o surfaces.shapefit`,
    ],
  };
  fill(outcome, report(state, contents), paragraph);
}

/** @param {SpecimenStanding} specimen @returns {Listed} */
function listed({ id, state, placed, uncertainty, note }) {
  const doubt = `± ${brief(uncertainty ?? 0)}`;
  const [badge, className] = {
    failed: ["failed", "bad"],
    doubtful: [`? ${doubt}`, "bad"],
    transferred: [doubt, "draft"],
    draft: [placed ? `${placed}/${scheme().landmarks.length}` : "", "faint"],
    accepted: ["✓", "good"],
    template: ["template", "good"],
  }[state];
  return { id, badge, className, title: note || state };
}

/** @param {string} key */
function stepLandmark(key) {
  const { landmarks } = scheme();
  const at = landmarks.findIndex((landmark) => landmark === chosenLandmark());
  const next = landmarks.at(key === "ArrowUp" ? Math.max(at, 0) - 1 : (at + 1) % landmarks.length);
  if (next) chooseLandmark(next.key);
}

/** @type {View} */
export const surface = {
  name: "Surface",
  stage: pair.element,
  panel: [
    section("This specimen", state, note, box("row", acceptButton, templateButton, withdrawButton)),
    section(
      "Landmarks, on every specimen",
      list.element,
      box(
        "row",
        button("Add a landmark", () => list.add()),
        ...loadButton(load),
        givenButton,
      ),
    ),
    standingSection("Transfer", summary, details, box("row", transferButton, exportButton), outcome),
  ],
  keys: [
    { keys: ["Enter"], does: "Accept, and go to the worst that is left", act: accept },
    { keys: ["t"], does: "Make it a template", act: () => templateButton.click() },
    { keys: ["ArrowUp", "ArrowDown"], does: "Previous or next landmark", act: stepLandmark },
    { keys: ["Escape"], does: "Choose no landmark", act: () => choose({ landmark: "" }) },
    { keys: ["n"], does: "Add a landmark", act: () => list.add() },
    {
      keys: ["Delete", "Backspace"],
      does: "Remove the landmark from every specimen",
      act: () => list.remove(),
    },
    ...turnKeys(pane),
    ...zoomKeys([example, pane]),
  ],
  mouse: [
    ["Click", "Place the next landmark, or choose one"],
    ["Drag a landmark", "Move it over the surface"],
    ["Alt + click", "Move the chosen landmark there"],
    ...shapeMouse(3),
  ],
  list: () => standing.surfaces?.specimens.map(listed),
  draw,
  async show() {
    const id = chosen.case?.id ?? "";
    await work.load(SCHEME);
    describeTransfer();
    await Promise.all([
      pair.open(id, templates().find((template) => template.id !== id)?.id),
      describeExport(),
    ]);
    draw();
  },
};
