// Outlining one slice or picture after another, with proposals from the accepted work.

import { call, remembering } from "../api.js";
import { announce, caseWithImage, choose, chosen, standing, studio } from "../app.js";
import { CHOSEN, FAINT, MARK, RESULT, TRUTH } from "../colours.js";
import { contrastKey, contrastSection } from "../contrast.js";
import {
  aside,
  box,
  button,
  checkbox,
  clamp,
  counted,
  element,
  field,
  fill,
  section,
  select,
} from "../dom.js";
import { Empty, busy, hint, say } from "../frame.js";
import { zoomKeys } from "../pane.js";
import { isSame } from "../parts.js";
import { SlicePane } from "../slice-pane.js";
import { distance, least } from "../vectors.js";
import { RESLICED_ZOOM, SLICE_MOUSE, openVolume, sliceKeys } from "../volume.js";
import { work } from "../work.js";
import { NO_OUTLINE, OutlineEditor } from "./outline-editor.js";
import { pointFiles } from "./point-files.js";
import { PointProfile } from "./point-profile.js";
import { SETTINGS, settings } from "./settings.js";

/** @import { Drawn, Outline, Plane, View } from "../types.js" */

/** The slice whose picture is on show. @type {{part: "slice", case: string, slice: number, plane: Plane | null} | undefined} */
let open;
/** What is offered on an empty slice, and for what. It is saved only once it is edited or accepted.
 * @type {{subject: string, outline?: Outline} | undefined} */
let offer;
let isAccepting = false;

const isFlat = studio.dimension === 2;
const where = () => ({ case: open?.case ?? "", slice: open?.slice ?? 0 });
const pane = new SlicePane("The slice to landmark", isFlat ? 1 : RESLICED_ZOOM);
const editor = new OutlineEditor(pane, { edited: redraft, chose: draw });
/** @type {PointProfile} */
const profile = new PointProfile(editor, pane, where);
const [strip, state, shared] = [box("strip"), element("p", { id: "state" }), settings()];
const cut = remembering("slice");
const [equalised, showsPlane, showsNeighbours, showsTruth] = [
  checkbox("Equalise the histogram", false, announce),
  checkbox("Reference plane", true, () => pane.redraw(), MARK),
  checkbox("Neighbouring slices", false, () => pane.redraw(), FAINT),
  checkbox("The data set's shape and landmarks", false, announce, "#e3e8ef"),
];
const automatic = checkbox(`Propose on every empty ${isFlat ? "image" : "slice"}`, true, announce);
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
const withdrawButton = button("Take back", () =>
  edit("Take back", { withdraw: open?.slice }, { accepted: null, draft: drawn()?.accepted }),
);

/** The slices of the case on show, as they are saved. */
const slices = () => (open && work.file(open)?.slices) ?? [];
/** The slice on show with every edit so far, unless it is not the chosen one, or the case has other slices by now. */
function drawn() {
  const isChosen =
    open?.case === chosen.case?.id && open?.slice === Math.min(chosen.slice, slices().length - 1);
  return open && isChosen ? work.value(open) : undefined;
}
/** @param {Drawn} drawn */
const stateOf = ({ accepted, draft }) => (draft ? "draft" : accepted ? "good" : "");
/** Names the slice in the address, as one that the user has cleared to draw on by hand. */
const blank = () => `${open?.slice} ${open?.case}`;

/** What a proposal would be for, if the slice is to get one. */
function subject() {
  const own = drawn();
  const isWanted = own && !stateOf(own) && automatic.input.checked && chosen.get("blank") !== blank();
  return isWanted ? JSON.stringify([open, work.file(SETTINGS)?.settings]) : "";
}

const proposal = () => (offer?.subject === subject() ? offer.outline : undefined);

/** @param {string} name @param {object} request @param {Partial<Drawn>} fields */
async function edit(name, request, fields) {
  return open && drawn() ? work.commit(name, { target: open, request, fields }) : false;
}

/** @param {Outline} outline */
function redraft(outline) {
  const draft = outline.points.length ? outline : null;
  const saving = edit(draft ? "Edit an outline" : "Clear", { draft: [open?.slice, draft] }, { draft });
  // An edit of a slice that has gone is not kept on show.
  if (draft) draw();
  else choose({ blank: blank() });
  return saving;
}

/** Says so if the key point that was first in an outline is not the first of `paired`.
 * @param {Outline} outline @param {Outline} paired */
function tellOfRenumbering({ points, keys }, paired) {
  const first = keys.length
    ? least(paired.keys.map((key) => distance(paired.points[key], points[keys[0]])))
    : 0;
  if (first > 0) {
    say(
      `Your key point 1 is now key point ${first + 1}, since that fits the other cases clearly better. Check it`,
    );
  }
  return first > 0;
}

/** Replaces the outline with what the server makes of it, unless the user has moved on. @param {() => Promise<Outline>} ask */
async function rework(ask) {
  const [own, before] = [open, editor.outline];
  // The server goes by the saved settings.
  await work.settled();
  const outline = own === open && drawn() && (await ask());
  if (!outline || own !== open || !isSame(before, editor.outline)) return undefined;
  await redraft(outline);
  return outline;
}

function askForProposal() {
  const from =
    start.value === "outline" && editor.outline.points.length
      ? { outline: editor.outline }
      : start.value.replace("outline", "mean");
  return busy("Training and searching", call("propose", { ...where(), start: from }));
}

const propose = () => rework(askForProposal);
const clear = () => redraft(NO_OUTLINE);

async function redistribute() {
  const { outline } = editor;
  const even = await rework(() => call("redistribute", { ...where(), outline }));
  if (even) tellOfRenumbering(outline, even);
}

/** Accepts the outline, and goes on. */
async function accept() {
  const [own, before, { outline }] = [open, drawn(), editor];
  if (!own || !before || isAccepting || outline.points.length < 3) return;
  const isNew =
    stateOf(before) !== "good" || outline.points.length !== work.value(SETTINGS)?.points[own.slice];
  isAccepting = true;
  try {
    if (
      isNew &&
      !(await edit("Accept", { accept: [own.slice, outline] }, { accepted: outline, draft: null }))
    )
      return;
    await work.refresh();
    await work.settled();
  } finally {
    isAccepting = false;
  }
  // The user may have gone elsewhere, or have undone it.
  const accepted = chosen.view === "Landmark" && open === own && !drawn()?.draft && drawn()?.accepted;
  if (accepted && !tellOfRenumbering(outline, accepted)) goOn(own.case, own.slice);
}

/** Goes to the next slice or case that needs work. @param {string} id @param {number} slice */
function goOn(id, slice) {
  const all = [...standing.cases.values()];
  const at = all.findIndex((entry) => entry.id === id);
  const states = all[at].slices;
  const next = states.map((_, k) => (slice + 1 + k) % states.length).find((k) => states[k] !== "good");
  if (next !== undefined && next !== slice) return choose({ slice: `${next}` });
  const todo = [...all.slice(at + 1), ...all.slice(0, at)].find(
    ({ lacks, is_faulty }) => lacks && !is_faulty,
  );
  if (!todo) return choose({ view: "Export" });
  const first = Math.max(
    0,
    todo.slices.findIndex((state) => state !== "good"),
  );
  choose({ case: todo.id, slice: `${first}`, view: todo.slices.length ? "Landmark" : "Orient" });
}

function draw() {
  shared.draw();
  const own = drawn();
  if (!open || !own) return;
  const [{ slice }, states] = [open, standing.cases.get(open.case)?.slices ?? []];
  const outline = own.draft ?? own.accepted ?? proposal() ?? NO_OUTLINE;
  editor.show(outline);
  profile.update();
  const points = counted(outline.points.length, "point");
  const isCarried = slices()[slice].is_carried && own.draft === slices()[slice].draft;
  const lacksKeys = stateOf(own) === "good" && states[slice] === "keys";
  const texts = {
    good: `Accepted: ${points}.${lacksKeys ? " Another case has more key points here. Mark the same ones, and accept." : ""}`,
    draft: `Draft of ${points}${isCarried ? ", carried over from other slices" : ""}.`,
    "": proposal() ? `Proposal of ${points}.` : "No points yet.",
  };
  const kept = own.draft && own.accepted ? " The accepted outline holds until you accept this." : "";
  state.textContent = texts[stateOf(own)] + kept;
  state.className = lacksKeys ? "draft" : stateOf(own) || "faint";
  acceptButton.disabled = outline.points.length < 3;
  withdrawButton.hidden = stateOf(own) !== "good";
  const tabs = slices().map((other, k) => ({
    className: states[k] === "keys" ? "draft" : stateOf(k === slice ? own : other),
    ariaCurrent: `${k === slice}`,
    ariaLabel: `Slice ${k + 1}`,
  }));
  fill(strip, tabs, (properties, k) => button(`${k + 1}`, () => choose({ slice: `${k}` }), properties));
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
  const steps = showsNeighbours.input.checked ? [-1, 1] : [];
  const beside = steps.flatMap((k) => slices()[where().slice + k]?.accepted ?? []);
  pane.stroke(
    beside.map(({ points }) => [...points, points[0]]),
    FAINT,
    { width: 1 },
  );
  pane.strokeCut(slice.truth, "#e3e8ef", { width: 1 });
  pane.strokeCut(slice.landmarks, "#e3e8ef", { width: 6 });
  profile.draw();
  const own = open && work.value(open);
  editor.draw(own && stateOf(own) === "good" ? TRUTH : RESULT);
};

/** @param {number} steps */
const scroll = (steps) => open && choose({ slice: `${clamp(chosen.slice + steps, 0, slices().length - 1)}` });
pane.onScroll = isFlat ? undefined : scroll;
strip.hidden = showsPlane.label.hidden = showsNeighbours.label.hidden = shared.groups.hidden = isFlat;
showsTruth.label.hidden = !studio.has_shapes;

async function show() {
  const id = caseWithImage();
  /** @type {{part: "marks", case: string}} */
  const marks = { part: "marks", case: id };
  await Promise.all([openVolume(id), work.load(SETTINGS), work.load(marks)]);
  const isReslicing = () =>
    work.unsaved.some(({ target, request = {} }) => isSame(target, marks) || "slices" in request);
  if (isReslicing()) await work.settled();
  if (isReslicing())
    throw new Empty("The new slices are not saved yet", "They can be outlined once they are.");
  const saved = work.file(marks)?.slices ?? [];
  if (!saved.length) {
    const action = button("Orient it", () => choose({ view: "Orient" }), { className: "primary" });
    throw new Empty(
      `${id} is not oriented yet`,
      "Its slices are cut across an axis on its reference plane, so mark those first.",
      action,
    );
  }
  const slice = Math.min(chosen.slice, saved.length - 1);
  const next = { part: /** @type {const} */ ("slice"), case: id, slice, plane: saved[slice].plane };
  const request = {
    case: id,
    at: { resliced: slice },
    equalise: equalised.input.checked,
    reference: !isFlat,
    truth: showsTruth.input.checked,
  };
  const image = await cut(request, [next, standing.stamps.data]);
  if (!isSame(open, next)) {
    editor.forget();
    [open, offer] = [next, undefined];
  }
  pane.show(image);
  pane.caption.textContent = `${id}${isFlat ? "" : `, slice ${slice + 1} of ${saved.length}`}${image.mirrored ? ", mirrored" : ""}`;
  draw();
  if (subject() && subject() !== offer?.subject) makeOffer();
}

/** Nothing waits for a proposal, so the user can draw or go on meanwhile. */
async function makeOffer() {
  const own = { subject: subject() };
  offer = own;
  await work.settled();
  // With nothing to learn from there is no proposal, which Propose would explain.
  if (offer === own) Object.assign(own, { outline: await askForProposal().catch(() => undefined) });
  draw();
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
      box("row tight", shared.points, button("Clear", clear)),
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
  draw,
  show,
};
