// Outlining one slice or picture after another, with proposals from the accepted work.

import { call } from "../api.js";
import { caseWithImage, choose, chosen, studio } from "../app.js";
import { CHOSEN, FAINT, MARK, RESULT, TRUTH } from "../colours.js";
import { contrastKey, contrastSection } from "../contrast.js";
import { aside, box, button, checkbox, clamp, counted, element, field, section, select } from "../dom.js";
import { Empty, busy, hint } from "../frame.js";
import { zoomKeys } from "../pane.js";
import { SlicePane } from "../slice-pane.js";
import { RESLICED_ZOOM, SLICE_MOUSE, openVolume, sliceKeys } from "../volume.js";
import { History, stateOf, work } from "../work.js";
import { NO_OUTLINE, OutlineEditor } from "./outline-editor.js";
import { pointFiles } from "./point-files.js";
import { PointProfile } from "./point-profile.js";
import { settings } from "./settings.js";

/** @import { CaseWork, Drawn, Outline, View } from "../types.js" */

/** @type {{saved: CaseWork, slice: number} | undefined} */
let open;
/** The slice with every edit so far, saved or not. @type {Drawn} */
let drawn = { accepted: null, draft: null };
/** What is offered on an empty slice. It is saved only once it is edited or accepted. @type {Outline | undefined} */
let proposal;
/** Whether the page is between slices, when the outline on show is not the chosen slice's. */
let isMoving = false;

const isFlat = studio.dimension === 2;
const where = () => ({ case: open?.saved.id ?? "", slice: open?.slice ?? 0 });
const pane = new SlicePane("The slice to landmark", isFlat ? 1 : RESLICED_ZOOM);
const editor = new OutlineEditor(pane, { edited: redraft, chose: refresh });
/** @type {PointProfile} */
const profile = new PointProfile(editor, pane, where);
const [strip, state, shared] = [box("strip"), element("p", { id: "state" }), settings()];
const reshow = () => choose({});
const [equalised, showsPlane, showsNeighbours, showsTruth] = [
  checkbox("Equalise the histogram", false, reshow),
  checkbox("Reference plane", true, () => pane.redraw(), MARK),
  checkbox("Neighbouring slices", false, () => pane.redraw(), FAINT),
  checkbox("The data set's shape and landmarks", false, reshow, "#e3e8ef"),
];
const automatic = checkbox(`Propose on every empty ${isFlat ? "image" : "slice"}`, true, reshow);
/** @type {[string, string][]} */
const starts = [
  ["mean", "the mean"],
  ["neighbour", "the neighbouring slice"],
  ["outline", "the points on show"],
];
const start = select(
  starts.filter(([name]) => !isFlat || name !== "neighbour"),
  () => {},
);
const acceptButton = button("Accept and go on", accept, { className: "primary", title: "Enter" });
const withdrawButton = button("Take back", () => history.commit({ accepted: null, draft: drawn.accepted }));

/** An edit of the draft says nothing of the accepted outline, so that undoing or redoing it cannot withdraw one.
 * @type {History<Partial<Drawn>>} */
const history = new History({
  key: () => JSON.stringify([where(), open?.saved.slices[open.slice]?.plane]),
  now: (like) => ("accepted" in like ? drawn : { draft: drawn.draft }),
  async save(change) {
    if (!open) return;
    const [own, { slice }, before, next] = [open, open, drawn, { ...drawn, ...change }];
    [drawn, proposal] = [next, undefined];
    refresh();
    const isSame = JSON.stringify(next.accepted) === JSON.stringify(before.accepted);
    const edits = [
      ...(isSame ? [] : [next.accepted ? { accept: [slice, next.accepted] } : { withdraw: slice }]),
      ...(isSame || !next.accepted || next.draft ? [{ draft: [slice, next.draft] }] : []),
    ];
    own.saved = (await Promise.all(edits.map((edit) => work.save(own.saved.id, edit)))).at(-1) ?? own.saved;
    // Accepting respaces the points.
    if (open === own && drawn === next) drawn = own.saved.slices[slice];
    refresh();
  },
});

/** @param {Outline} outline */
function redraft(outline) {
  return history.commit({ draft: outline.points.length ? outline : null });
}

/** Replaces the outline with what the server makes of it, unless the user has moved on. @param {Promise<Outline>} work */
async function rework(work) {
  const [own, before] = [open, editor.outline];
  const outline = await work;
  if (own === open && before === editor.outline) await redraft(outline);
}

function askForProposal() {
  const from =
    start.value === "outline" && editor.outline.points.length
      ? { outline: editor.outline }
      : start.value.replace("outline", "mean");
  return busy("Training and searching", call("propose", { ...where(), start: from }));
}

const propose = () => rework(askForProposal());
const redistribute = () => rework(call("redistribute", { ...where(), outline: editor.outline }));
const clear = () => redraft(NO_OUTLINE);

/** Accepts the outline, and goes to the next slice or case that has none. */
async function accept() {
  const own = open;
  if (!own || isMoving || acceptButton.disabled) return;
  isMoving = true;
  const isNew = Boolean(drawn.draft || proposal);
  if (isNew && !(await history.commit({ accepted: editor.outline, draft: null }))) return;
  if (open !== own) return;
  const {
    saved: { id, slices },
    slice,
  } = own;
  const next = slices.map((_, k) => (slice + 1 + k) % slices.length).find((k) => !slices[k].accepted);
  if (next !== undefined) return choose({ slice: `${next}` });
  const at = studio.cases.findIndex((entry) => entry.id === id);
  const others = [...studio.cases.slice(at + 1), ...studio.cases.slice(0, at)].flatMap(
    ({ id }) => work.standing.get(id) ?? [],
  );
  const todo = others.find(({ slices }) => !slices.length || slices.some((state) => state !== "good"));
  if (!todo) return choose({ view: "Export" });
  const first = Math.max(
    0,
    todo.slices.findIndex((state) => state !== "good"),
  );
  choose({ case: todo.id, slice: `${first}`, view: todo.slices.length ? "Landmark" : "Orient" });
}

function refresh() {
  if (!open) return;
  const {
    saved: { slices },
    slice,
  } = open;
  const outline = drawn.draft ?? drawn.accepted ?? proposal ?? NO_OUTLINE;
  editor.show(outline);
  profile.update();
  const points = counted(outline.points.length, "point");
  const origin = slices[slice].is_carried ? ", carried over from other marks" : "";
  const texts = {
    good: `Accepted: ${points}.`,
    draft: `Draft of ${points}${origin}.`,
    "": proposal ? `Proposal of ${points}.` : "No points yet.",
  };
  const kept = drawn.draft && drawn.accepted ? " The accepted outline holds until you accept this." : "";
  Object.assign(state, { textContent: texts[stateOf(drawn)] + kept, className: stateOf(drawn) || "faint" });
  acceptButton.disabled = outline.points.length < 3;
  withdrawButton.hidden = stateOf(drawn) !== "good";
  const tab = (/** @type {Drawn} */ other, /** @type {number} */ k) =>
    button(`${k + 1}`, () => choose({ slice: `${k}` }), {
      className: stateOf(k === slice ? drawn : other),
      ariaCurrent: `${k === slice}`,
      ariaLabel: `Slice ${k + 1}`,
    });
  strip.replaceChildren(...slices.map(tab));
  hint(
    outline.points.length < 3
      ? "Click round the object's boundary, either way round."
      : "Drag points to correct them, and click to add one. Enter accepts.",
  );
}

pane.overlay = (slice) => {
  if (showsPlane.input.checked && !isFlat) {
    pane.strokeCut(slice.reference, MARK, { width: 1, dashes: [5, 5] });
    pane.dot([0, 0], CHOSEN, { radius: 2 });
  }
  const beside =
    open && showsNeighbours.input.checked
      ? [-1, 1].flatMap((k) => open?.saved.slices[open.slice + k]?.accepted ?? [])
      : [];
  pane.stroke(
    beside.map(({ points }) => [...points, points[0]]),
    FAINT,
    { width: 1 },
  );
  pane.strokeCut(slice.truth, "#e3e8ef", { width: 1 });
  pane.strokeCut(slice.landmarks, "#e3e8ef", { width: 6 });
  profile.draw();
  editor.draw(stateOf(drawn) === "good" ? TRUTH : RESULT);
};

/** @param {number} steps */
const scroll = (steps) =>
  open && choose({ slice: `${clamp(chosen.slice + steps, 0, open.saved.slices.length - 1)}` });
pane.onScroll = isFlat ? undefined : scroll;
strip.hidden = showsPlane.label.hidden = showsNeighbours.label.hidden = shared.groups.hidden = isFlat;
showsTruth.label.hidden = !studio.has_shapes;

async function load() {
  const id = caseWithImage();
  const [saved] = await Promise.all([work.read(id), shared.read(), open?.saved.id === id || openVolume(id)]);
  if (!saved.slices.length) {
    const action = button("Orient it", () => choose({ view: "Orient" }), { className: "primary" });
    throw new Empty(
      `${id} is not oriented yet`,
      "Its slices are cut across an axis on its reference plane, so mark those first.",
      action,
    );
  }
  const slice = Math.min(chosen.slice, saved.slices.length - 1);
  const request = {
    case: id,
    at: { resliced: slice },
    equalise: equalised.input.checked,
    reference: !isFlat,
    truth: showsTruth.input.checked,
  };
  const image = await call("slice", request);
  // An edit during the wait is newer than what was read.
  const latest = await work.read(id);
  if (open?.saved.id !== id || open.slice !== slice) editor.forget();
  const own = (open = { saved: latest, slice });
  [drawn, proposal] = [latest.slices[slice], undefined];
  pane.show(image);
  pane.caption.textContent = `${id}${isFlat ? "" : `, slice ${slice + 1} of ${saved.slices.length}`}${image.mirrored ? ", mirrored" : ""}`;
  refresh();
  if (stateOf(drawn) || !automatic.input.checked) return;
  // With nothing to learn from there is no proposal, which Propose would explain.
  const offered = await askForProposal().catch(() => undefined);
  if (open === own && !editor.outline.points.length) proposal = offered;
  refresh();
}

/** @type {View} */
export const landmark = {
  name: "Landmark",
  stage: box(isFlat ? "panes" : "panes striped", pane.element, strip),
  panel: [
    section(
      "Outline",
      state,
      box("row", acceptButton, withdrawButton),
      box(
        "row",
        button("Redistribute", redistribute, { title: "Evenly along the spline, between key points (R)" }),
        button("Key point", editor.toggleKey, { title: "It marks a feature, and stays where it is (K)" }),
        button("Remove", editor.remove),
      ),
      box("row", button("Undo", history.undo), button("Redo", history.redo), button("Clear", clear)),
      shared.points,
    ),
    section(
      "Proposals",
      aside("Each comes from a 2D model of the outlines accepted so far."),
      box("row tight", field("From", start), button("Propose", propose)),
      box("row", automatic.label),
      shared.groups,
    ),
    profile.element,
    contrastSection(box("row", equalised.label, showsPlane.label, showsNeighbours.label, showsTruth.label)),
    section(
      "Points as a file",
      pointFiles(where, () => editor.outline, redraft),
    ),
  ],
  keys: [
    { keys: ["Enter"], does: "Accept, and go on", act: accept },
    { keys: ["p"], does: "Propose", act: propose },
    { keys: ["r"], does: "Redistribute evenly between the key points", act: redistribute },
    { keys: ["c"], does: "Clear the draft", act: clear },
    ...editor.keys,
    ...profile.keys,
    ...(isFlat ? [] : sliceKeys(scroll)),
    ...history.keys,
    { keys: ["e"], does: "Equalise the histogram", act: () => equalised.input.click() },
    contrastKey,
    ...zoomKeys([pane]),
  ],
  mouse: [
    ["Click", "Place or choose a point"],
    ["Drag", "Move a point"],
    ["Alt + click", "Remove a point"],
    ...SLICE_MOUSE,
  ],
  show() {
    isMoving = true;
    return load().finally(() => (isMoving = false));
  },
};
